package region

// SampleExtensions returns the first extension of each row in the table of formats.
func SampleExtensions() (extensions []string) {
	for _, row := range formats {
		extensions = append(extensions, row.names[0])
	}
	return extensions
}
