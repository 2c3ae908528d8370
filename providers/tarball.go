package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/gpuprov/gpuprov/internal/diag"
	"github.com/gpuprov/gpuprov/internal/facts"
	"github.com/gpuprov/gpuprov/internal/hostscript"
)

const kindTree = "tree"

// Tarball is a directory made of archives, each without its top directory, laid over one another.
type Tarball struct {
	Software
	Prefix   string
	Archives []Download
	// Expect holds shell patterns, relative to the prefix, that must match: proof that the archives hold this software.
	Expect []string
	// Omit holds shell patterns of files to leave out.
	Omit []string
	// Replace allows setting aside a directory that gpuprov did not make.
	Replace bool
	// At is the stack's block, for messages.
	At hcl.Range
}

// patterns are a Tarball's Expect and Omit.
type patterns struct{ expect, omit hostscript.Lines }

type tarballArgs struct {
	patterns
	archives []string
}

var tarballScript = newScript[tarballArgs]("unpack", "unpack-parallel", "tarball")

func (t Tarball) key() key { return key{kindTree, t.Prefix} }

func (t Tarball) converge(p *planner) []Step {
	args := tarballArgs{patterns: patterns{expect: t.Expect, omit: t.Omit}}
	for _, archive := range t.Archives {
		args.archives = append(args.archives, archive.SHA256, archive.Name)
	}
	fill := tarballScript.With(args)
	fill.awaitsDownloads = len(t.Archives) > 1
	return tree{
		Software: t.Software, prefix: t.Prefix, downloads: t.Archives, replace: t.Replace, at: t.At,
		verb: "unpack", fill: fill, inputs: t.Omit,
	}.converge(p)
}

// tree is a directory that one script fills in staging and another then puts in place.
type tree struct {
	Software
	prefix    string
	downloads []Download
	replace   bool
	at        hcl.Range
	// fill is the script that fills the staging directory, and verb says in a word what it does.
	fill Job
	verb string
	// inputs are what, beside the downloads, decides the directory's content.
	inputs []string
	// outdated, when set, is the reason to give when they have changed.
	outdated string
	// stale, when set, is a reason to replace the directory although they have not.
	stale string
	// whole replaces a damaged directory altogether, since its files may not come out the same twice.
	whole bool
}

type (
	stagingArgs struct{ prefix, digest string }
	placeArgs   struct{ how, added string }
	// cachedFile says where a download is in the host's cache, and what to call it.
	cachedFile struct{ sha256, fileName string }
)

var (
	stagingScript = newScript[stagingArgs]("staging")
	placeScript   = newScript[placeArgs]("added-files", "tree")
)

func (p *planner) stagingJob(e entry, staging stagingArgs, script Job) Job {
	return p.newJob(e, longJob, script.after(stagingScript.With(staging)))
}

// cached is the first of the downloads. With none, checkDownloads refuses the step.
func cached(downloads ...Download) cachedFile {
	if len(downloads) == 0 {
		return cachedFile{}
	}
	return cachedFile{sha256: downloads[0].SHA256, fileName: downloads[0].Name}
}

func (t tree) digest() string {
	var parts []string
	for _, download := range t.downloads {
		parts = append(parts, download.SHA256)
	}
	return digest(append(parts, t.inputs...)...)
}

func (t tree) converge(p *planner) []Step {
	k := key{kindTree, t.prefix}
	state := p.path(t.prefix)
	owned, isOwned := p.owned(k)
	place := Step{ID: k.String(), Summary: fmt.Sprintf("install %s in %s", t.Software, t.prefix)}
	how := "replace"
	switch {
	case state.Kind == facts.Absent && isOwned:
		place.Action, place.Reason = Repair, "the directory was deleted"
	case state.Kind == facts.Absent:
		place.Action, place.Reason = Create, "it is not installed"
	case (!isOwned || owned.Vacated) && t.holdsOnlyLeftovers(p):
		place.Action, place.Reason, how = Create, "it is not installed; the files that others had added stay", "merge"
	case owned.Vacated:
		place.Action, place.Reason, place.Disruptive, how = Update, "an earlier run was interrupted; the existing files are moved aside", true, "set-aside"
	case !isOwned && !t.replace:
		return p.report(diag.Errorf("foreign_install", "%s exists, and gpuprov did not make it", t.prefix).
			Detailf("Set replace_existing = true to have it set aside, or move it away.").At(t.at))
	case !isOwned:
		place.Action, place.Reason, place.Disruptive, how = Update, "replace_existing moves the existing directory aside", true, "set-aside"
	// A directory of the right version stays right when the catalog no longer says what it was made from.
	case owned.Digest != t.digest() && (len(t.downloads) > 0 || owned.Version != t.Version):
		place.Action, place.Reason, place.Disruptive = Update, cmp.Or(t.outdated, "the directory was made from other files"), true
		if owned.Version != t.Version {
			place.From, place.To, place.Reason = string(owned.Version), string(t.Version), "the directory holds another version"
		}
	case state.Kind != facts.Directory:
		place.Action, place.Reason, place.Disruptive = Repair, fmt.Sprintf("a %s has taken its place, and moves to %s", state.Kind, keptDirectory(t.prefix)), true
	case len(owned.Damaged)+len(owned.Altered) > 0:
		place.Action, place.Reason, how = Repair, describeDamage(owned), "repair"
		place.Summary = fmt.Sprintf("repair %s in %s", t.Software, t.prefix)
		if t.whole {
			place.Disruptive, how = true, "replace"
		}
	case t.stale != "":
		place.Action, place.Reason, place.Disruptive = Update, t.stale, true
	default:
		return nil
	}
	if how == "replace" {
		if len(owned.Mounts) > 0 {
			return p.report(mountInTheWay(owned).At(t.at))
		}
		place.Kept = keptIn(t.prefix, owned)
	}
	if !t.checkDownloads(p) {
		return nil
	}
	e := entry{key: k, software: t.Software, digest: t.digest(), watch: append(facts.Ask(facts.AboutPath, t.prefix), facts.Ask(facts.AboutTree, t.prefix)...)}
	staging := stagingArgs{prefix: t.prefix, digest: t.digest()}
	place.Job = p.stagingJob(e, staging, placeScript.With(placeArgs{how: how}))
	undo := p.stagingJob(e, staging, placeScript.With(placeArgs{how: "discard"}))
	stage := Step{
		ID: k.String() + ":" + t.verb, Action: Create, Phase: Prepare, Downloads: t.downloads,
		Summary: fmt.Sprintf("%s %s", t.verb, t.Software), Reason: "it is staged and checked next to its directory first",
		Job: p.stagingJob(e, staging, t.fill), Undo: &undo,
	}
	return []Step{stage, place}
}

// checkDownloads holds to the rule that nothing is installed without a checksum.
func (t tree) checkDownloads(p *planner) bool {
	if len(t.downloads) == 0 {
		p.report(diag.Errorf("no_download", "the catalog has no file for %s", t.Software).
			Detailf("Give your own copy with a source block, or run `gpuprov catalog update`.").At(t.at))
		return false
	}
	for _, download := range t.downloads {
		if download.SHA256 == "" {
			p.report(diag.Errorf("no_checksum", "no checksum is known for %s", download.Name).
				Detailf("Give its sha256 in a source block, or have `gpuprov lock --record-hashes` download it and record one.").At(t.at))
			return false
		}
	}
	return true
}

func removeTree(p *planner, k key, owned facts.Owned) []Step {
	return treeRemoval(p, k, owned, "merge")
}

// treeRemoval deletes the files of the manifest. Where the directory that was set aside comes back, added says whether
// the files that others added "merge" into it or stay "apart".
func treeRemoval(p *planner, k key, owned facts.Owned, added string) []Step {
	if len(owned.Mounts) > 0 && p.path(setAsidePath(k.name)).Kind != facts.Absent {
		return p.report(mountInTheWay(owned))
	}
	return []Step{{
		Summary: "remove " + k.name, From: string(owned.Version), Disruptive: true, Kept: keptIn(k.name, owned),
		Job: p.stagingJob(entry{key: k}, stagingArgs{prefix: k.name, digest: owned.Digest}, placeScript.With(placeArgs{how: "remove", added: added})),
	}}
}

// describeDamage is the reason for a repair.
func describeDamage(owned facts.Owned) string {
	names := slices.DeleteFunc(slices.Clone(owned.Damaged), func(name string) bool { return name == "." })
	for _, file := range owned.Altered {
		if name := strings.TrimPrefix(file.Path, owned.Name+"/"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "its installation was interrupted"
	}
	return "missing or changed: " + someOf(names)
}

// someOf keeps a list short enough for one line of a plan.
func someOf(names []string) string {
	const shown = 3
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
