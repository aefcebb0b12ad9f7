package syntax

import "testing"

func TestFaultIn(t *testing.T) {
	for text, want := range map[string]string{
		"/* é */ ALTER TABLE t\n ADD PARTITION FIELD 5 x": "5", "GRANT SELECT ON TABLE t": "t", "SELECT 'é', 'open": "'open", "SELECT 1": "", "DROP TABLE t": "",
	} {
		if place, found := FaultIn(text); text[place.From:place.To] != want || found != (want != "") {
			t.Errorf("%s: got %v, %t", text, place, found)
		}
	}
}
