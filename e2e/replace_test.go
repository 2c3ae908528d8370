package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// migration is a node with a stand-in for NVIDIA's repository, which both its admin and gpuprov install from.
type migration struct {
	*lab
	node     *testbed.Node
	url, key string
}

func newMigration(t *testing.T, node *testbed.Node, repo standin.CUDARepo) migration {
	t.Helper()
	root := t.TempDir()
	repo.Distro = "debian12"
	published := repo.Publish(t, root)
	return migration{lab: newLab(t), node: node, url: testbed.NewMirror(t, root).URL + "/" + published.URLPath, key: published.KeyFile.Path}
}

func (m migration) installByHand(packages ...string) {
	m.node.CopyIn(m.key, "/root/nvidia.asc")
	m.node.MustRun(`install -m 644 /root/nvidia.asc /var/tmp/nvidia.asc
		echo "deb [signed-by=/var/tmp/nvidia.asc] $1/ /" >/etc/apt/sources.list.d/by-hand.list; shift
		apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
		rm /etc/apt/sources.list.d/by-hand.list`, append([]string{m.url}, packages...)...)
}

func (m migration) declare(components string) {
	m.write(stackBlock(components) + hostBlock("gpu01", m.node.SSH, imageOfA100) + fmt.Sprintf("repository \"nvidia\" {\nurl = %q\nkey_file = %q\n}\n", m.url, m.key))
}

// reach applies the components, and runs a script that fails unless the node has them.
func (m migration) reach(components, holds string) reportedHost {
	m.t.Helper()
	m.declare(components)
	host := m.report(0, "apply", "--yes").Hosts[0]
	if result := m.node.Run("set -ex\n" + holds); result.Code != 0 {
		m.t.Fatalf("after:\n%s\n%s", strings.Join(host.stepLines(), "\n"), result)
	}
	return host
}

func (m migration) refuses(components, code string, words ...string) {
	m.t.Helper()
	m.declare(components)
	expectDiagnostic(m.t, m.report(1, "apply", "--yes").Hosts[0].Diagnostics, code, words...)
}

func noPackages(patterns string) string {
	return fmt.Sprintf("test -z \"$(dpkg-query -W -f '${Package}\\n' | grep -E '%s')\"\n", patterns)
}

func TestRunfileAndPackagesAreNeverLayered(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	const packaged, byHand = "570.158.01", "535.129.03"
	node := startRunfileNode(t)
	m := newMigration(t, node, standin.CUDARepo{
		Drivers: []standin.Driver{{Version: packaged}}, Toolkits: []standin.Toolkit{{Version: "12.8.1"}},
		CuDNN: []standin.Build{{Version: "9.8.0.87", CUDA: "12.8"}}, NCCL: []standin.Build{{Version: "2.26.2", CUDA: "12.8"}},
	})
	node.WriteFile("/etc/nccl.conf", "NCCL_DEBUG=TRACE\n", 0o600)
	node.WriteFile("/usr/bin/g++", "#!/bin/sh\nexec gcc \"$@\"\n", 0o755)
	original := node.Snapshot()
	m.installByHand("nvidia-kernel-open-dkms", "nvidia-driver-cuda")
	node.CopyIn(standin.DriverRunfile(t, t.TempDir(), standin.Driver{Version: byHand}).Path, "/root/driver.run")
	node.MustRun("sh /root/driver.run --silent --no-dkms --no-check-for-alternate-installs")

	packages := "driver {\nversion = \"" + packaged + "\"\nmethod = \"package\"\n%s\n}\n"
	m.refuses(fmt.Sprintf(packages, ""), "mixed_install", byHand, "nvidia-kernel-open-dkms "+packaged, "claim", "/usr/bin/nvidia-smi", "replace_existing")
	fromPackages := onlyDriver(packaged) + "test ! -e /usr/bin/nvidia-uninstall; test -z \"$(dpkg --verify libcuda1 nvidia-driver-cuda)\"\n"
	m.reach(fmt.Sprintf(packages, "replace_existing = true"), fromPackages)

	m.refuses(runfileDriverBlock(t, packaged, ""), "foreign_install", "by the package method")
	mislabelled := strings.Replace(runfileDriverBlock(t, "570.86.15", "replace_existing = true"), `version = "570.86.15"`, `version = "`+packaged+`"`, 1)
	m.refuses(mislabelled, "step_failed", "is not the driver "+packaged)
	node.MustRun(fromPackages)
	m.reach(runfileDriverBlock(t, packaged, "replace_existing = true"), onlyDriver(packaged)+noPackages("nvidia|cuda")+"test -x /usr/bin/nvidia-uninstall")

	// Its own install needs no permission to go. The rest of a stack comes with it, and remove takes all of it away.
	m.reach(fmt.Sprintf(packages, "")+`cuda { version = "12.8" }
		cudnn {}
		nccl { settings = { NCCL_DEBUG = "WARN" } }
		nsight_systems {}
		persistence {}
		modulefiles {}
		access {
			users     = ["ana"]
			profiling = true
		}`, fromPackages+"su - ana -c 'nvcc --version; nsys --version'")
	m.Expect(0, "remove", "--all", "--yes")
	node.MustRun(noDriver + "test ! -e /var/lib/gpuprov")
	expectRestored(t, node, original)
}

func TestToolkitAndLibrariesChangeMethod(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	node := startToolkitNode(t)
	m := newMigration(t, node, standin.CUDARepo{
		Toolkits: []standin.Toolkit{{Version: "12.1.1"}},
		CuDNN:    []standin.Build{{Version: "8.9.7.29", CUDA: "12.2"}}, NCCL: []standin.Build{{Version: "2.18.3", CUDA: "12.1"}},
	})
	runfile := toolkitRunfile(t, "12.1.1")
	node.CopyIn(runfile.Path, "/root/cuda.run")
	node.MustRun("sh /root/cuda.run --silent --toolkit")
	m.installByHand("libcudnn8-dev", "libnccl-dev")

	const works = "su - ana -c 'nvcc --version' | grep -q 'release 12.1'; test -s \"$(ldconfig -p | sed -n 's/.*libcudart.so.12 .* => //p' | head -n 1)\"\n"
	const packaged = works + "dpkg -S /usr/local/cuda-12.1/bin/nvcc; test ! -e /usr/local/cuda/bin/cuda-uninstaller; test ! -e /usr/local/cuda/.manifest\n"
	packages := "cuda {\nversion = \"12.1\"\nmethod = \"package\"\n%s\n}\n"
	m.refuses(fmt.Sprintf(packages, ""), "foreign_install", "by the runfile method")
	done := m.reach(fmt.Sprintf(packages, "replace_existing = true")+`nccl { ensure = "absent" }`+"\n"+
		sourcedBlock("cudnn", standin.CuDNN(t, t.TempDir(), "8.9.7.29", 12), "replace_existing = true"),
		packaged+noPackages("cudnn|nccl")+"test -s /opt/gpuprov/cudnn/lib/libcudnn.so.8").stepLines()
	position := func(start string) int {
		return slices.IndexFunc(done, func(step string) bool { return strings.HasPrefix(step, start) })
	}
	if ready := position("download the packages of CUDA"); ready < 0 || ready > position("uninstall CUDA") {
		t.Fatalf("the old toolkit went before the new one was ready:\n%s", strings.Join(done, "\n"))
	}

	m.reach(sourcedBlock("cuda", runfile, ""), works+noPackages("cuda|nsight"))
	m.reach(fmt.Sprintf(packages, ""), packaged)
}

// The image has no kernel, so only the driver's libraries and programs are at stake.
func TestRunfileAndRPMsAreNeverLayered(t *testing.T) {
	t.Parallel()
	const packaged = "580.95.05"
	node := testbed.Start(t, testbed.Options{Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9})
	root := t.TempDir()
	published := standin.CUDARepo{
		Distro: "rhel9", Drivers: []standin.Driver{{Version: packaged}},
		Extra: standin.EnterpriseLinux(t),
	}.Publish(t, root)
	m := migration{lab: newLab(t), node: node, url: testbed.NewMirror(t, root).URL + "/" + published.URLPath, key: published.KeyFile.Path}
	for _, tool := range []string{"dkms", "gcc", "g++-12", "make"} {
		node.WriteFile("/usr/bin/"+tool, "#!/bin/sh\n", 0o755)
	}
	node.CopyIn(standin.DriverRunfile(t, t.TempDir(), standin.Driver{Version: "535.129.03"}).Path, "/root/driver.run")
	node.MustRun(`dnf -qy --nogpgcheck --repofrompath "by-hand,$1" install nvidia-driver-cuda kmod-nvidia-open-dkms
		sh /root/driver.run --silent --no-kernel-module --no-check-for-alternate-installs`, m.url)

	const only = `test "$(find /usr/lib /usr/lib64 -name 'libcuda.so.*.*' -printf %f)" = libcuda.so.` + packaged + "; test -x /usr/bin/nvidia-smi\n"
	m.refuses(runfileDriverBlock(t, packaged, ""), "mixed_install", "nvidia-driver-cuda claim", "/usr/bin/nvidia-smi")
	m.reach(runfileDriverBlock(t, packaged, "replace_existing = true"), only+`test -z "$(rpm -qa '*nvidia*')"; test -x /usr/bin/nvidia-uninstall`)
	m.reach("driver {\nversion = \"580\"\nmethod = \"package\"\n}", only+"rpm -V nvidia-driver-cuda; test ! -e /var/lib/nvidia")
}
