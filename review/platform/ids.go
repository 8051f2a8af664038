package platform

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const idSuffix = "_id"

// IDs holds an ID for each of some platforms, by the platform's name. It may name platforms that this build does not know.
type IDs map[string]string

// With returns a copy in which a platform has that ID, or none if it is empty.
func (ids IDs) With(name, id string) IDs {
	changed := IDs{name: id}
	for other, otherID := range ids {
		if other != name {
			changed[other] = otherID
		}
	}
	if id == "" {
		delete(changed, name)
	}
	if len(changed) == 0 {
		return nil
	}
	return changed
}

// Names lists the platforms from Z to A. The first release stored and hashed its platforms in that order.
func (ids IDs) Names() []string {
	names := slices.Sorted(maps.Keys(ids))
	slices.Reverse(names)
	return names
}

// Insert adds a member NAME_id for each ID to a compact JSON object, at the offset where one of its members ends.
func (ids IDs) Insert(object []byte, at int) []byte {
	var members []byte
	for _, name := range ids.Names() {
		member, _ := json.Marshal(map[string]string{name + idSuffix: ids[name]}) // Strings can't fail.
		members = append(append(members, ','), member[1:len(member)-1]...)
	}
	return slices.Concat(object[:at], members, object[at:])
}

// IDsIn reads the members NAME_id of a JSON object. Such an object can have no other member whose name ends so.
func IDsIn(object []byte) (IDs, error) {
	if !bytes.Contains(object, []byte(idSuffix+`"`)) {
		return nil, nil
	}
	var ids IDs
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil, err
	}
	for decoder.PeekKind() != '}' {
		member, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name, isID := strings.CutSuffix(member.String(), idSuffix)
		if !isID || decoder.PeekKind() != '"' {
			if err := decoder.SkipValue(); err != nil {
				return nil, err
			}
			continue
		}
		id, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		ids = ids.With(name, id.String())
	}
	return ids, nil
}
