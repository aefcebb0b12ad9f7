package web

import (
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	signInPath  = "/ui/sign-in"
	cookieName  = "eider_session"
	maxFormSize = 16 << 10
)

type signInForm struct{ Next, ClientID, Problem, Provider string }

func (s *site) signInPage(f signInForm, status int) *page {
	if s.Provider != nil {
		f.Provider = s.Provider.Name()
	}
	return &page{template: "sign-in", status: status, Title: "Sign in", Content: f}
}

func (s *site) showSignIn(w http.ResponseWriter, r *http.Request) {
	s.signInPage(signInForm{Next: r.URL.Query().Get("next")}, http.StatusOK).write(w)
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
	if r.ParseForm() != nil {
		problemPage(failure.Invalid.Errorf("the form is malformed, or larger than %d KiB", maxFormSize>>10)).write(w)
		return
	}
	form := signInForm{Next: r.PostForm.Get("next"), ClientID: strings.TrimSpace(r.PostForm.Get("client_id"))}
	token, expires, err := s.Gate.SignIn(r, form.ClientID, strings.TrimSpace(r.PostForm.Get("client_secret")))
	s.admit(w, r, form, token, expires, err)
}

// admit ends an attempt to sign in.
func (s *site) admit(w http.ResponseWriter, r *http.Request, form signInForm, token string, expires time.Time, err error) {
	if err != nil {
		if !failure.Is(err, failure.Denied) {
			err = errGate
		}
		form.Problem = err.Error()
		s.signInPage(form, statusOf(err)).write(w)
		return
	}
	cookie := s.cookie(r, cookieName, token)
	cookie.Expires = expires
	http.SetCookie(w, cookie)
	http.Redirect(w, r, ownPage(form.Next), http.StatusSeeOther)
}

// ownPage keeps a link to the form from leading elsewhere afterwards.
func ownPage(next string) string {
	page, _, _ := strings.Cut(next, "?")
	if strings.Contains(page, `\`) || !strings.HasPrefix(path.Clean(page)+"/", root) || !strings.HasPrefix(page, root) {
		return root
	}
	return next
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) {
	s.forget(w, r, cookieName)
	s.Desk.Leave(tokenOf(r))
	if token := tokenOf(r); token != "" && s.Gate.SignOut(r.Context(), token) != nil {
		problemPage(failure.IO.Errorf("this browser is signed out, but the server could not end the session")).write(w)
		return
	}
	http.Redirect(w, r, root, http.StatusSeeOther)
}

// isSecure takes a form's origin, too, as a sign of TLS that a proxy has ended.
func (s *site) isSecure(r *http.Request) bool {
	return s.Encrypted || r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")
}

// cookie is sent to the pages alone, and from another site only with a link, which changes nothing.
func (s *site) cookie(r *http.Request, name, value string) *http.Cookie {
	return &http.Cookie{Name: name, Value: value, Path: root, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.isSecure(r)}
}

func (s *site) forget(w http.ResponseWriter, r *http.Request, name string) {
	cookie := s.cookie(r, name, "")
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
}

func cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func tokenOf(r *http.Request) string { return cookieValue(r, cookieName) }
