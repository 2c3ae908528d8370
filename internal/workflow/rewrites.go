package workflow

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/gpuprov/gpuprov/internal/remote"
	"github.com/gpuprov/gpuprov/internal/rollout"
	"github.com/gpuprov/gpuprov/internal/savedplan"
	"github.com/gpuprov/gpuprov/providers"
)

// Plans are passed on, so they quote only what every user of the host can read, and at most 64 KiB of a file.
const readPublicFiles = `for file; do find "$file" -maxdepth 0 -type f -perm -o=r -exec head -c 65536 {} + | base64 -w0; echo; done`

// withOldTexts reads the files that a plan overwrites, for their diffs. The plan says so where one could not be read.
func withOldTexts(ctx context.Context, conn remote.Conn, planned rollout.Planned) rollout.Planned {
	var files []*providers.Rewrite
	var paths []string
	for _, step := range planned.Plan.Steps {
		if step.Rewrite != nil {
			files, paths = append(files, step.Rewrite), append(paths, step.Rewrite.Path)
		}
	}
	if len(files) == 0 {
		return planned
	}
	reply, _ := read(ctx, conn, "probe_failed", remote.Command{Script: readPublicFiles, Args: paths, Timeout: probeTimeout})
	for i, encoded := range strings.SplitN(string(reply), "\n", len(files)) {
		text, _ := base64.StdEncoding.DecodeString(encoded)
		written, probed := files[i].AsWritten(string(text)), planned.Facts.Paths[paths[i]].SHA256
		if savedplan.Digest(text) == probed || savedplan.Digest([]byte(written)) == probed {
			files[i].Old = &written
		}
	}
	return planned
}
