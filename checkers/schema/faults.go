package schema

import (
	"errors"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type fault struct{ pointer, message string }

// maxFaults bounds the findings below one value.
const maxFaults = 100

// faults returns where a value breaks the schema at a site. The validator gives the verdict, but
// only its first complaint and no place, so it is asked again about each member of what it refuses.
func (l *library) faults(s site, value any, pointer string) (found []fault) {
	validator, err := l.resolve(s)
	if err != nil { // the whole schema was resolved, so this only makes a finding less exact
		return nil
	}
	if err = validator.Validate(value); err == nil {
		return nil
	}
	for _, next := range l.inPlace(s, "allOf") {
		found = append(found, l.faults(next, value, pointer)...)
	}
	member := func(step string, value any, sites ...site) {
		for _, next := range sites {
			if at := (site{pointer: pointer}).at(step).pointer; len(found) < maxFaults {
				found = append(found, l.faults(next, value, at)...)
			}
		}
	}
	schema := l.schemaAt(s)
	switch value := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			member(key, value[key], forProperty(s, schema, key)...)
		}
		required, _ := schema["required"].([]any)
		for _, key := range required {
			name, _ := key.(string)
			if _, there := value[name]; !there {
				found = append(found, fault{pointer, "the required key " + strconv.Quote(name) + " is missing"})
			}
		}
	case []any:
		for i, item := range value {
			member(strconv.Itoa(i), item, forItem(s, schema, i)...)
		}
	}
	if len(found) == 0 {
		return []fault{{pointer, complaint(err)}}
	}
	return slices.Compact(found)
}

func forProperty(s site, schema object, key string) (sites []site) {
	if properties, _ := schema["properties"].(object); properties[key] != nil {
		sites = append(sites, s.at("properties", key))
	}
	patterns, _ := schema["patternProperties"].(object)
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		if matches, _ := regexp.MatchString(pattern, key); matches {
			sites = append(sites, s.at("patternProperties", pattern))
		}
	}
	if len(sites) == 0 && schema["additionalProperties"] != nil {
		sites = append(sites, s.at("additionalProperties"))
	}
	return sites
}

func forItem(s site, schema object, index int) []site {
	for _, keyword := range []string{"prefixItems", "items"} {
		if list, isList := schema[keyword].([]any); isList && index < len(list) {
			return []site{s.at(keyword, strconv.Itoa(index))}
		}
	}
	if _, isList := schema["items"].([]any); !isList && schema["items"] != nil {
		return []site{s.at("items")}
	}
	return nil
}

// complaint returns the validator's words without its way through the schema.
func complaint(err error) string {
	const longest = 200
	for strings.HasPrefix(err.Error(), "validating ") && errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	message, _, _ := strings.Cut(err.Error(), "\n")
	switch keyword, _, _ := strings.Cut(message, ":"); keyword {
	case "not":
		return "the schema does not allow it here"
	case "anyOf":
		return "it fits none of the forms that the schema allows"
	case "oneOf":
		return "it does not fit exactly one of the forms that the schema allows"
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return plainNumbers(message)
	}
	message = strings.ReplaceAll(message, "<invalid reflect.Value>", "null")
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest/2]+" ... "+message[len(message)-longest/2:], "")
	}
	return message
}

// plainNumbers rewrites the validator's "5/2" and "2.000000" as people write them.
func plainNumbers(message string) string {
	words := strings.Fields(message)
	for i, word := range words {
		if exact, isNumber := new(big.Rat).SetString(word); isNumber {
			number, _ := exact.Float64()
			words[i] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return strings.Join(words, " ")
}
