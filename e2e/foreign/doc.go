// Package foreign tests that eider reads tables as other writers leave them:
// those in the shared folder, and ones that the tests put together file by file.
package foreign
