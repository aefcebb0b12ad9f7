package scan

import (
	"net/url"
	"strings"
)

// FolderValues returns the key=value folders of a path, by their keys in lower case. A nil value is NULL.
func FolderValues(path string) map[string]*string {
	values, steps := map[string]*string{}, strings.Split(path, "/")
	for _, step := range steps[:len(steps)-1] {
		key, value, isPair := strings.Cut(step, "=")
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		if key = strings.ToLower(key); isPair {
			if values[key] = &value; value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
				values[key] = nil
			}
		}
	}
	return values
}
