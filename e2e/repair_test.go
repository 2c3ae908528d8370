package e2e

import (
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// zeroPage defines a shell function that wipes 4 KiB of a file, and leaves its size and time as they were.
const zeroPage = `zero_page() { touch -r "$1" /run/time; dd if=/dev/zero of="$1" bs=4096 seek="$2" count=1 conv=notrunc; touch -r /run/time "$1"; }
`

func checkLine(host reportedHost, id string) string {
	for _, check := range host.Checks {
		if check.ID == id {
			return check.Status + ": " + check.Detail
		}
	}
	return "no check " + id
}

func TestApplyRepairsWhatVerifyFinds(t *testing.T) {
	t.Parallel()
	node := testbed.Start(t, testbed.Options{})
	stack := cudnnWith(t, standin.Text(`top/lib/kernels \ 1.bin`, strings.Repeat("x", 11<<20)))
	const library, kernels = "$d/lib/libcudnn.so." + olderCuDNN, `"$d/lib/kernels \\ 1.bin"`
	const note, restored = "find $d -type f -exec sha256sum {} + >/run/sums\n", "sha256sum -c /run/sums"

	t.Run("a zeroed page", func(t *testing.T) {
		l := freshInstall(t, node, stack)
		expectText(t, checkLine(l.report(0, "verify", "--files").Hosts[0], "files"), "pass")
		expectOnNode(t, node, note+zeroPage+"zero_page "+kernels+" 7; stat -c %i "+library+" >/run/inode")
		l.Expect(0, "plan", "--detailed-exitcode")
		expectText(t, checkLine(l.report(1, "verify", "--files").Hosts[0], "files"), "fail", `lib/kernels \ 1.bin`)
		expectText(t, l.Expect(2, "plan", "--detailed-exitcode").Stdout, `missing or changed: lib/kernels \ 1.bin`)
		l.Expect(0, "apply", "--yes")
		expectOnNode(t, node, restored+"; stat -c %i "+library+" | cmp - /run/inode")
		l.Expect(0, "verify", "--files")
	})

	t.Run("a zeroed header, in one apply", func(t *testing.T) {
		l := freshInstall(t, node, stack)
		expectOnNode(t, node, note+zeroPage+"zero_page "+library+" 0")
		l.Expect(0, "apply", "--yes")
		expectOnNode(t, node, restored)
	})

	t.Run("a repair needs approval too", func(t *testing.T) {
		l := freshInstall(t, node, stack)
		expectOnNode(t, node, note+zeroPage+"zero_page "+library+" 0")
		expectText(t, l.Expect(1, "apply").Stderr, "libcudnn.so."+olderCuDNN, "`gpuprov apply` repairs")
		expectOnNode(t, node, "if "+restored+"; then exit 1; fi")
	})

	t.Run("a directory with no hashes is named, with a way to repair it", func(t *testing.T) {
		l := freshInstall(t, node, stack)
		expectOnNode(t, node, note+zeroPage+"rm /var/lib/gpuprov/owned/*/manifest.*; zero_page "+library+" 0")
		expectText(t, checkLine(l.report(1, "verify").Hosts[0], "files"), "skip", managedCuDNN, "touch one of its files")
		expectOnNode(t, node, "touch "+kernels)
		l.Expect(0, "apply", "--yes")
		expectOnNode(t, node, restored)
	})

	t.Run("without sudo, damage is found and said to be unrecorded", func(t *testing.T) {
		l := freshInstall(t, node, stack)
		expectOnNode(t, node, zeroPage+"zero_page "+kernels+" 7")
		ana := node.SSH
		ana.User = "ana"
		l.write(stack + hostBlock("gpu01", ana, imageOfA100))
		expectText(t, checkLine(l.report(1, "verify", "--files").Hosts[0], "files"), "fail", "kernels", "with sudo rights")
	})

	t.Run("a file that was put right by hand needs no repair", func(t *testing.T) {
		l := freshInstall(t, node, stack)
		expectOnNode(t, node, zeroPage+"cp -p "+library+" /run/copy; zero_page "+library+" 0")
		expectText(t, checkLine(l.report(1, "verify").Hosts[0], "files"), "fail")
		expectOnNode(t, node, "cp -p /run/copy "+library)
		l.Expect(0, "plan", "--detailed-exitcode")
	})
}

func TestDamagedPackagesAreReinstalledAndSettingsKept(t *testing.T) {
	testbed.RequireSlow(t)
	for distro, options := range map[string]testbed.Options{"debian12": {}, "rhel9": {Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9}} {
		t.Run(distro, func(t *testing.T) {
			p := startPackageLab(t, options, imageOfA100)
			p.rest += "network { mirror = \"" + p.mirror.URL + "\" }\n"
			if distro == "rhel9" {
				p.name("epel", standin.Dnf{}.Publish(t, p.mirror.Dir, "epel"))
			}
			settings := standin.Text("usr/lib/nvtop/settings", "shipped\n")
			settings.Config = true
			p.publish(standin.CUDARepo{Distro: distro, CuDNN: []standin.Build{{Version: "8.9.7.29", CUDA: "12.2"}}, Extra: []standin.Package{
				{Name: "nvtop", Version: "1.0-1", Files: []standin.Entry{standin.Program("usr/bin/nvtop", strings.Repeat("#", 9000)), settings}},
				{Name: "nvidia-by-hand", Version: "1.0-1", Files: []standin.Entry{standin.Text("usr/lib/by-hand.so", "library")}},
			}})
			p.apply(`cudnn { version = "8.9"; method = "package" }`, `nvtop {}`)
			const library = `"$(realpath /usr/lib*/libcudnn.so.8 /usr/lib/*/libcudnn.so.8 -eq)"`
			p.holds("sha256sum " + library + " /usr/bin/nvtop >/run/sums; echo edited >/usr/lib/nvtop/settings")
			p.Expect(0, "verify", "--files")

			p.holds(zeroPage + "zero_page /usr/bin/nvtop 1; truncate -s 100 " + library + `
				if command -v dnf; then dnf -qy install nvidia-by-hand; else apt-get -qq install nvidia-by-hand; fi; echo edited >/usr/lib/by-hand.so`)
			found := p.report(1, "verify", "--files").Hosts[0]
			expectText(t, checkLine(found, "files"), "fail", "libcudnn.so.8.9.7", "/usr/bin/nvtop")
			expectText(t, checkLine(found, "files.others"), "fail", "/usr/lib/by-hand.so", "nvidia-by-hand")
			expectText(t, p.Expect(0, "apply", "--yes").Stdout, "libcudnn.so.8.9.7 has changed")
			p.holds("sha256sum -c /run/sums; grep -x edited /usr/lib/nvtop/settings; grep -x edited /usr/lib/by-hand.so")
		})
	}
}

func TestARunfilesDriverIsRepairedAndAPatchKept(t *testing.T) {
	t.Parallel()
	node := startRunfileNode(t)
	l := newLab(t)
	l.write(stackBlock(runfileDriverBlock(t, "535.129.03", `modules = "proprietary"`)) + hostBlock("gpu01", node.SSH, imageOfA100))
	l.Expect(0, "apply", "--yes")
	const library, source = "/usr/lib/x86_64-linux-gnu/libcuda.so.535.129.03", "/usr/src/nvidia-535.129.03"
	node.MustRun(zeroPage + "sha256sum " + library + " >/run/sums; zero_page " + library + " 1; echo patch >" + source + "/site.patch")
	expectText(t, checkLine(l.report(1, "verify", "--files").Hosts[0], "files"), "fail", library)
	expectText(t, l.Expect(0, "apply", "--yes").Stdout, "missing or changed: "+library, "site.patch")
	node.MustRun("sha256sum -c /run/sums; test -f " + source + "/site.patch")
	l.Expect(0, "remove", "--all", "--yes")
	expectEqual(t, "what is left of the source", node.MustRun("ls -A "+source), "site.patch")
}
