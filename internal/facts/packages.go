package facts

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpuprov/gpuprov/internal/hostscript"
	"github.com/gpuprov/gpuprov/internal/platform"
)

// PackageManager is the host's package manager, or "" where gpuprov knows none.
type PackageManager = platform.PackageManager

const Apt, Dnf = platform.Apt, platform.Dnf

// The probe always reports the packages that match these.
var packagePatterns = []string{
	"*nvidia*", "*cuda*", "*cudnn*", "libnccl*", "*nsight*", "libcu*-[0-9]*", "libnpp*", "libnv*", "gds-tools*", "libxnvctrl*", "libXNVCtrl*",
	"cccl-[0-9]*", "nvlsm", "nvtop", "datacenter-gpu-manager*", "linux-image-*", "linux-headers-*", "kernel*", "dkms",
}

// Package is a package's state. The zero value is "not installed".
type Package struct {
	// Version is the package manager's own, with epoch and revision.
	Version string `json:"version,omitempty"`
	// Others are further versions installed beside it, as rpm allows for kernels.
	Others []string `json:"others,omitempty"`
	Held   bool     `json:"held,omitempty"`
	// Unfinished is true when an install or removal stopped half-way.
	Unfinished bool `json:"unfinished,omitempty"`
	// Missing lists the first of its programs, libraries and headers that are gone from the disk.
	Missing []string `json:"missing,omitempty"`
	// Publisher is known for certain, or empty.
	Publisher Publisher `json:"publisher,omitempty"`
	// Transitional is set for the packages that have a driver's branch in their name. Use Host.IsTransitional.
	Transitional *bool `json:"transitional,omitempty"`
}

// Installed reports whether any of the package is on the disk, beyond its configuration.
func (p Package) Installed() bool { return p.Version != "" }

// Package returns a package's state, and whether the probe looked for it.
func (h *Host) Package(name string) (state Package, known bool) {
	state, known = h.Packages[name]
	return state, known || MatchesAny(name, packagePatterns)
}

// InstalledPackages lists, in order, the installed packages that match any of the shell patterns.
func (h *Host) InstalledPackages(patterns ...string) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(h.Packages)), func(name string) bool {
		return !h.Packages[name].Installed() || !MatchesAny(name, patterns)
	})
	slices.Sort(names)
	return names
}

// MatchesAny reports whether a package's name matches one of the shell patterns. libcuda1:i386 matches libcuda1.
func MatchesAny(name string, patterns []string) bool {
	plain, _, _ := strings.Cut(name, ":")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// Most patterns fail at their first letters, and path.Match would still read them to the end.
		wildcard := strings.IndexAny(pattern, `*?[\`)
		if wildcard < 0 || !strings.HasPrefix(plain, pattern[:wildcard]) {
			return pattern == plain || pattern == name
		}
		matched, _ := path.Match(pattern, plain)
		return matched || pattern == name
	})
}

const maxMissingFiles = 5

func parsePackages(h *Host, l hostscript.Lines) {
	for key, f := range l.Rows() {
		switch key {
		case "manager":
			h.PackageManager = PackageManager(f.At(0))
		case "interrupted":
			h.PackagesInterrupted = true
		case "asked":
			set(&h.Packages, f.At(0), Package{})
		case "package":
			addPackage(h, NativeName(f.At(0)), f[min(1, len(f)):])
		case "missing":
			list, file, _ := strings.Cut(f.At(0), ".list:")
			name := path.Base(list)
			if state := h.Packages[NativeName(name)]; state.Installed() && len(state.Missing) < maxMissingFiles {
				state.Missing = append(state.Missing, file)
				h.Packages[NativeName(name)] = state
			}
		}
	}
}

// addPackage reads VERSION STATUS VENDOR MAINTAINER DEPENDS. The status is dpkg's three letters: what is wanted,
// what is, and whether it needs a reinstall.
func addPackage(h *Host, name string, f hostscript.Row) {
	packageVersion, status := f.At(0), f.At(1)+"   "
	if status[1] == 'n' || status[1] == 'c' {
		return
	}
	state := Package{Version: packageVersion, Held: status[0] == 'h', Unfinished: status[1] != 'i' || status[2] != ' '}
	state.Publisher = cmp.Or(rpmPublisher(f.At(2)), debPublisher(f.At(3)))
	if len(f) > 4 && strings.Contains(name, "nvidia") && driverBranch.MatchString(name) {
		state.Transitional = new(IsLaterBranch(name, f.At(4)))
	}
	if earlier := h.Packages[name]; earlier.Installed() && earlier.Version != packageVersion {
		state.Others = append(earlier.Others, earlier.Version)
		// rpm keeps kernels and their modules side by side; any other twin is left from an upgrade that was cut short.
		state.Unfinished = !MatchesAny(name, []string{"kernel*", platform.KMPs})
	}
	set(&h.Packages, name, state)
}

// NativeName drops the architecture that dpkg adds to some names. A foreign one, such as :i386, stays.
func NativeName(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ":amd64"), ":arm64")
}
