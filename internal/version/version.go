// Package version says which reeflexd this is.
package version

// Number is the release that this source is, or leads to.
const Number = "0.2.0"
