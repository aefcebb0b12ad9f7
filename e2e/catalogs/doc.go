// Package catalogs tests SQL on catalogs behind an API, through the Go driver.
package catalogs
