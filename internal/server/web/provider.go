package web

import (
	"net/http"
	"net/url"
	"time"

	"github.com/eider-lake/eider/internal/server/oidc"
)

const (
	departurePath = "/ui/oidc"
	arrivalPath   = "/ui/oidc/callback"
	tripCookie    = "eider_sign_in"
	tripTime      = 15 * time.Minute
)

func (s *site) trip(r *http.Request, secret string) oidc.Trip {
	back := url.URL{Scheme: "http", Host: r.Host, Path: arrivalPath} // The provider takes only those that are registered with it.
	if s.isSecure(r) {
		back.Scheme = "https"
	}
	return oidc.Trip{Secret: secret, Return: back.String()}
}

// depart sends a browser to the provider.
func (s *site) depart(w http.ResponseWriter, r *http.Request) {
	secret := oidc.NewSecret()
	cookie := s.cookie(r, tripCookie, url.Values{"secret": {secret}, "next": {ownPage(r.URL.Query().Get("next"))}}.Encode())
	cookie.MaxAge = int(tripTime.Seconds())
	http.SetCookie(w, cookie)
	http.Redirect(w, r, s.Provider.Depart(s.trip(r, secret)), http.StatusSeeOther)
}

// arrive signs in a browser that the provider has sent back.
func (s *site) arrive(w http.ResponseWriter, r *http.Request) {
	kept, _ := url.ParseQuery(cookieValue(r, tripCookie))
	s.forget(w, r, tripCookie)
	token, expires, err := s.Gate.Arrive(r, s.trip(r, kept.Get("secret")))
	s.admit(w, r, signInForm{Next: kept.Get("next")}, token, expires, err)
}
