package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/conformance"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// startToolkitNode has what a toolkit's runfile needs, and no repository.
func startToolkitNode(t *testing.T) *testbed.Node {
	t.Helper()
	compiler := testbed.Layer{Name: "compiler", Packages: []string{"g++", "xz-utils"}}
	node := testbed.Start(t, testbed.Options{Layer: testbed.Layer{Name: "libxml2", On: &compiler, Packages: []string{"libxml2"}}})
	node.MustRun("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*")
	return node
}

func toolkitRunfile(t *testing.T, version string) standin.File {
	t.Helper()
	return standin.CUDARunfile(t, t.TempDir(), standin.Toolkit{Version: version, Driver: "535.129.03"})
}

func sourcedBlock(name string, file standin.File, attributes string) string {
	return fmt.Sprintf("%s {\n%s\n%s}\n", name, attributes, sourceBlock(file))
}

func TestToolkitRunfileConforms(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	node := startToolkitNode(t)
	host := hostBlock("gpu01", node.SSH, imageOfA100)
	has := func(nvcc string) string {
		return noDriver + fmt.Sprintf(`su - ana -c 'nvcc --version' | grep -q 'V%s$'
			test -s "$(ldconfig -p | sed -n 's/.*libcudart.so.12 .* => //p' | head -n 1)"
			test -z "$(find /usr/local/cuda-12.1 ! -user root)$(grep -rl gpuprov~ /usr/local/cuda-12.1)$(ls /etc/ld.so.conf.d | grep ^cuda)"
			grep -q =/usr/local/cuda-12.1$ /usr/local/cuda/pkgconfig/cudart.pc
			test ! -e /tmp/cuda-installer.log`, nvcc)
	}
	conformance.Run(t, conformance.Case{
		Node: node, Rounds: 1,
		Driver: stackDriver{lab: newLab(t), node: node, interruptAt: "extract CUDA", stacks: map[conformance.Goal]string{
			conformance.First:   stackBlock(sourcedBlock("cuda", toolkitRunfile(t, "12.1.0"), "")) + host,
			conformance.Second:  stackBlock(sourcedBlock("cuda", toolkitRunfile(t, "12.1.1"), "")) + host,
			conformance.Removed: stackBlock(`cuda { ensure = "absent" }`) + host,
		}},
		Holds: map[conformance.Goal]string{
			conformance.First: has("12.1.100"), conformance.Second: has("12.1.101"), conformance.Removed: "test -z \"$(ls -A /usr/local | grep cuda)\"",
		},
		Damage: []string{"rm /usr/local/cuda/bin/nvcc"},
	})
}

func TestSmallTmpFullDiskAndCorruptRunfile(t *testing.T) {
	t.Parallel()
	node := startToolkitNode(t)
	runfile := toolkitRunfile(t, "12.1.1")
	node.CopyIn(runfile.Path, "/root/cuda.run")
	node.MustRun("mount -t tmpfs -o size=1m tmpfs /tmp; mount -t tmpfs -o size=6m,mode=755 tmpfs /usr/local; ln -s /opt/in-use /usr/local/cuda")
	expectText(t, node.Run("sh /root/cuda.run --silent --toolkit").Stderr, "Extraction failed.")
	node.MustRun("rm -rf /tmp/selfgz*; install -o bo /dev/null /tmp/cuda-installer.log")
	before := node.Snapshot()

	l := newLab(t)
	refusal := func(file standin.File, attributes, code string, words ...string) {
		t.Helper()
		l.write(stackBlock(sourcedBlock("cuda", file, attributes)) + hostBlock("gpu01", node.SSH, imageOfA100))
		expectDiagnostic(t, l.report(1, "apply", "--yes").Hosts[0].Diagnostics, code, words...)
		expectRestored(t, node, before)
	}
	corrupt := runfile
	corrupt.SHA256 = strings.Repeat("0", 64)
	refusal(corrupt, "", "checksum_mismatch")
	refusal(runfile, "", "step_failed", "no room", "/usr/local", "intact")
	node.MustRun("mount -o remount,size=64m,noexec /usr/local")
	refusal(runfile, "", "step_failed", "/usr/local is mounted noexec")
	node.MustRun("mount -o remount,exec /usr/local")
	// This one fails after the installer has run, and the link that jobs use has not moved.
	refusal(runfile, `version = "12.2.2"`, "step_failed", "is not CUDA 12.2")

	l.write(stackBlock(sourcedBlock("cuda", runfile, "")) + hostBlock("gpu01", node.SSH, imageOfA100))
	l.Expect(0, "apply", "--yes")
	expectText(t, node.RunAs("ana", "nvcc --version").Stdout, "release 12.1")
}

func TestHandInstalledToolkitIsAdoptedAndCanBeAbsent(t *testing.T) {
	t.Parallel()
	node := startToolkitNode(t)
	bare := node.Snapshot()
	node.CopyIn(toolkitRunfile(t, "12.1.1").Path, "/root/cuda.run")
	node.CopyIn(standin.NsightSystemsRunfile(t, t.TempDir(), "2023.1.2.43").Path, "/root/nsys.run")
	node.MustRun("sh /root/cuda.run --silent --toolkit; sh /root/nsys.run --accept -- -noprompt")
	byHand, inode := node.Snapshot(), node.MustRun("stat -c %i /usr/local/cuda/bin/nvcc")

	// No file is within reach, so nothing can have been installed again.
	l := newLab(t)
	host := hostBlock("gpu01", node.SSH, imageOfA100) + fmt.Sprintf("network { mirror = \"http://127.0.0.1:%d\" }\n", testbed.ClosedPort(t))
	l.write(stackBlock("cuda {\nversion = \"12.1\"\nmethod = \"runfile\"\n}\nnsight_systems {}") + host)
	l.Expect(0, "apply", "--yes")
	expectText(t, node.RunAs("ana", "nvcc --version; command -v nsys; stat -c %i /usr/local/cuda/bin/nvcc").Stdout,
		"release 12.1", "/opt/nvidia/nsight-systems/2023.1.2/bin/nsys", inode)
	l.Expect(0, "remove", "--all", "--yes")
	expectRestored(t, node, byHand)

	l.write(stackBlock("cuda { ensure = \"absent\" }\nnsight_systems { ensure = \"absent\" }") + host)
	l.Expect(0, "apply", "--yes")
	node.MustRun("rmdir /opt/nvidia/nsight-systems /opt/nvidia")
	expectRestored(t, node, bare)
}
