package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

const printVersions = `#include <stdio.h>
#include <cudnn.h>
#include <nccl.h>
int main() {
	int runtime, nccl;
	cudaRuntimeGetVersion(&runtime);
	ncclGetVersion(&nccl);
	printf("%d %zu %d\n", runtime, cudnnGetVersion(), nccl);
}
`

func expectOutput(t *testing.T, result testbed.Result, want string) {
	t.Helper()
	if result.Code != 0 || strings.Join(strings.Fields(result.Stdout), " ") != want {
		t.Fatalf("want %q: %s", want, result)
	}
}

func TestShellsFindTheSoftware(t *testing.T) {
	t.Parallel()
	node, l, dir := startBuildNode(t), newLab(t), t.TempDir()
	host, before := hostBlock("gpu01", node.SSH, imageOfA100), node.Snapshot()
	toolkits := standInToolkit(t, "12.1", "default = true") + standInToolkit(t, "12.4", "") +
		"cudnn {\n" + sourceBlock(standin.CuDNN(t, dir, "8.9.7.29", 12)) + "}\nmodulefiles {}\n"
	for _, release := range []string{"2.18.3", "2.18.1"} {
		l.write(stackBlock(toolkits+ncclBlock(release, "tarball", standin.NCCL(t, dir, release, "12.1"))) + host)
		l.Expect(0, "apply", "--yes")
	}
	node.WriteFile("/tmp/t.cu", printVersions, 0o644)
	const link = "nvcc /tmp/t.cu -cudart shared -lcudnn -lnccl && ./a.out"

	t.Run("a login shell", func(t *testing.T) {
		expectOutput(t, node.RunAs("ana", `nvcc /tmp/t.cu -lcudnn -lnccl && ./a.out && echo "${LD_LIBRARY_PATH-unset}"`), "12010 8907 21801 unset")
	})
	t.Run("env", func(t *testing.T) {
		const bare = `cd /tmp; env -i PATH=/usr/bin:/bin sh -c "$1`
		expectOutput(t, node.Run(bare+link+`"`, l.Expect(0, "env").Stdout), "12010 8907 21801")
		node.CopyIn(testbed.Binary(t), "/tmp/gpuprov")
		expectOutput(t, node.RunAs("bo", `env -i PATH=/usr/bin:/bin HOME="$HOME" sh -c 'eval "$(/tmp/gpuprov env)"; echo $CUDA_HOME $NCCL_ROOT; `+link+`'`),
			"/usr/local/cuda /opt/gpuprov/nccl 12010 8907 21801")
	})
	modules := func(t *testing.T, change string) {
		script := "set -e; module load cuda nccl; ./a.out; module " + change + " cuda/12.4; module " + change + " nccl/2.18.3-cuda12.1; ./a.out; " +
			`echo $CUDA_HOME; nvcc --version | grep -o 'release 12..'; module purge; ./a.out`
		node.RunAs("ana", link)
		expectOutput(t, node.RunAs("ana", `bash -lc "$1"`, script), "12010 8907 21801 12040 8907 21803 /usr/local/cuda-12.4 release 12.4 12010 8907 21801")
	}
	t.Run("Lmod", func(t *testing.T) { modules(t, "load") })
	t.Run("Environment Modules", func(t *testing.T) {
		node.MustRun("dpkg -P lmod && dpkg -i /var/cache/environment-modules_*.deb")
		modules(t, "switch")
		expectText(t, node.RunAs("ana", `bash -lc 'echo $MODULEPATH'`).Stdout, "/usr/share/modules/modulefiles")
	})

	l.write(stackBlock(absentBlocks("cuda", "cudnn", "nccl", "modulefiles")) + host)
	l.Expect(0, "apply", "--yes")
	if diff := before.Diff(node.Snapshot()); strings.Contains(diff, "gpuprov") {
		t.Fatalf("removal left:\n%s", diff)
	}
}

var (
	dockerStage       = regexp.MustCompile(`(?ms)^RUN (--mount=\S+ )?<<'END_OF_STAGE'\n(.*?)^END_OF_STAGE$`)
	apptainerSections = regexp.MustCompile(`(?m)^\s*%(\w+).*\n`)
)

// There is no container engine in the test bed, so a node runs the recipes' commands.
func TestExportedRecipesBuildTheStack(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	root, l := t.TempDir(), newLab(t)
	mirror := testbed.NewMirror(t, root)
	served := func(file standin.File) string {
		return fmt.Sprintf("source {\nurl = %q\nsha256 = %q\n}\n", mirror.URL+"/"+file.URLPath, file.SHA256)
	}
	cudnn, nccl := standin.CuDNN(t, root, "8.9.7.29", 12), standin.NCCLSource(t, filepath.Join(l.Dir, "it's here"), "2.18.3")
	const hostile = "'\nEND_OF_STAGE\n%post\n{{ x }} $(touch /tmp/ran)"
	software := `
		cuda {
			version = "12.1"
			` + served(standin.CUDAComponent(t, root, "cuda_nvcc", "12.1.105")) + served(standin.CUDAComponent(t, root, "cuda_cudart", "12.1.105")) + `
		}
		cudnn {
			` + served(cudnn) + `
		}
		` + strings.Replace(ncclBlock("2.18.3", "build", nccl), "\n", "\nsettings = { NCCL_DEBUG = \"WARN\" }\n", 1) + fmt.Sprintf(`
		build "note" {
			version  = "1"
			commands = [["sh", "-c", "printf %%s \"$0\" | install -D /dev/stdin $DESTDIR$PREFIX/note", %q]]
			%s
		}`, hostile, served(standin.Tar(t, root, "note.tar", standin.Text("note/README", ""))))
	l.write(stackBlock("driver { version = \"535\" }\naccess { users = [\"ana\"] }\n"+software) + "host \"gpu01\" {\nstack = \"lab\"\n" + imageOfA100 + "\n}\n")
	start := func(t *testing.T, directory string) *testbed.Node {
		node := startBuildNode(t)
		source, err := os.ReadFile(nccl.Path)
		if err != nil {
			t.Fatal(err)
		}
		node.WriteFile(directory+"/it's here/"+nccl.URLPath, string(source), 0o644)
		node.WriteFile("/tmp/t.cu", printVersions, 0o644)
		node.MustRun("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*")
		return node
	}
	check := func(t *testing.T, node *testbed.Node, variables string) {
		expectOutput(t, node.Run(variables+"cd /tmp; nvcc t.cu -lcudnn -lnccl && ./a.out && grep -v '^#' /etc/nccl.conf"), "12010 8907 21803 NCCL_DEBUG=WARN")
		if note := node.ReadFile("/opt/gpuprov/note/note"); note != hostile || node.Exists("/tmp/ran") {
			t.Fatalf("the value did not stay text: %q", note)
		}
		// The image is as an apply would have left it.
		planner := newLab(t)
		planner.write(stackBlock(software) + hostBlock("gpu01", node.SSH, imageOfA100))
		planner.Expect(0, "plan", "--detailed-exitcode")
	}

	t.Run("apptainer", func(t *testing.T) {
		recipe := l.Expect(0, "export", "apptainer", "--os", "debian12").Stdout
		sections := apptainerSections.Split(recipe, -1)
		if len(sections) != 4 || strings.Contains(recipe, "{{") {
			t.Fatalf("want a header, %%setup, %%post and %%environment, with no template:\n%s", recipe)
		}
		expectText(t, sections[0], "From: debian:12\n")
		node := start(t, "/srv/lab")
		node.MustRun("cd /srv/lab; APPTAINER_ROOTFS=/\n" + sections[1])
		node.MustRun(sections[2])
		check(t, node, sections[3])
	})
	t.Run("dockerfile", func(t *testing.T) {
		recipe := l.Expect(0, "export", "dockerfile", "--os", "debian12").Stdout
		expectText(t, recipe, "\nFROM debian:12\n")
		node := start(t, "/gpuprov-context")
		for _, stage := range dockerStage.FindAllStringSubmatch(recipe, -1) {
			if strings.Contains(stage[2], "\ntake ") && stage[1] == "" {
				t.Fatalf("a stage takes a file without mounting the folder:\n%s", stage[2])
			}
			if strings.Contains(stage[2], cudnn.SHA256) {
				if err := os.Rename(cudnn.Path, cudnn.Path+".good"); err != nil {
					t.Fatal(err)
				}
				writeBelow(t, root, cudnn.URLPath, []byte("something else"))
				expectText(t, node.Run(stage[2]).String(), "does not have the SHA-256")
				if err := os.Rename(cudnn.Path+".good", cudnn.Path); err != nil || node.Exists("/opt/gpuprov/cudnn") {
					t.Fatalf("a wrong download was installed (%v)", err)
				}
			}
			node.MustRun(stage[2])
		}
		// An ENV line is also an assignment of sh.
		check(t, node, strings.ReplaceAll(recipe[strings.Index(recipe, "\nENV "):], "\nENV ", "\nexport "))
	})
}

func TestExportInstallsTheLockedPackages(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	node, root, l := startBuildNode(t), t.TempDir(), newLab(t)
	node.MustRun("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*")
	mirror := testbed.NewMirror(t, root)
	nvidia := standin.CUDARepo{Distro: "debian12", Toolkits: []standin.Toolkit{{Version: "12.4.1"}}, NCCL: []standin.Build{{Version: "2.20.5", CUDA: "12.4"}}}
	published := nvidia.Publish(t, root)
	text := stackBlock("cuda { version = \"12.4\" }\nnccl {}") + hostBlock("gpu01", node.SSH, imageOfA100) + fmt.Sprintf("network { mirror = %q }\n", mirror.URL)
	l.write(text + fmt.Sprintf("repository \"nvidia\" {\nurl = %q\nkey_file = %q\n}\n", mirror.URL+"/"+published.URLPath, published.KeyFile.Path))
	l.Expect(0, "lock")
	nvidia.NCCL = append(nvidia.NCCL, standin.Build{Version: "2.21.5", CUDA: "12.4"})
	nvidia.Publish(t, root)

	l.write(text)
	recipe := l.Expect(0, "export", "dockerfile").Stdout
	expectText(t, recipe, "\nFROM debian:12\n")
	build := func(recipe string) (result testbed.Result) {
		for _, stage := range dockerStage.FindAllStringSubmatch(recipe, -1) {
			if result = node.Run(stage[2]); result.Code != 0 {
				break
			}
		}
		return result
	}
	// The stand-in's key has the name of NVIDIA's, and another fingerprint.
	const genuineKey = "EB693B3035CD5710E231E123A4B469963BF863CC"
	expectText(t, build(recipe).String(), "is not the key "+genuineKey)
	if result := build(strings.ReplaceAll(recipe, genuineKey, published.Key.Fingerprint)); result.Code != 0 {
		t.Fatal(result)
	}
	expectText(t, node.RunAs("ana", "nvcc --version; dpkg-query -W libnccl2 libnccl-dev").Stdout, "release 12.4", "libnccl2\t2.20.5-1+cuda12.4", "libnccl-dev\t2.20.5-1+cuda12.4")
}
