package gate

import (
	"context"
	"errors"
	"fmt"

	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// Affected returns what the changes since a base touch. Without a ref it takes the CI system's, or else the default branch.
func Affected(ctx context.Context, e *engine.Engine, ref string) (*result.Impact, error) {
	w, err := want(ref, e.Request.Env)
	var base *snapshot.Base
	switch {
	case err != nil:
	case w.optional:
		return query.AllAffected(ctx, e, "the CI event names no base")
	case w.name() != "":
		base, _, err = openBase(e, w)
	default:
		if base, err = snapshot.OpenMergeBase(e.Workspace, ""); err != nil {
			err = fmt.Errorf("%w\nwithout a commit to compare with, name addresses", err)
		}
	}
	if missing, ok := errors.AsType[*missingBase](err); ok && (ref == "" || missing.shallow) {
		return query.AllAffected(ctx, e, missing.why)
	} else if err != nil {
		return nil, err
	}
	defer base.Close()
	return query.AffectedSince(ctx, e, base)
}
