package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/conformance"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// startBuildNode starts a node that has every tool which builds, conda and modules need.
func startBuildNode(t *testing.T) *testbed.Node {
	t.Helper()
	return testbed.Start(t, testbed.Options{Layer: buildLayer()})
}

func buildLayer() testbed.Layer {
	return testbed.Layer{
		Name: "workshop", On: &testbed.Layer{Name: "compiler", Packages: []string{"g++", "xz-utils"}},
		Packages: []string{"make", "pkgconf", "bzip2", "zstd", "unzip", "curl", "gpg", "python3-pip", "lmod", "less", "procps"},
		// It conflicts with Lmod.
		Setup: "cd /var/cache && apt-get -q download environment-modules",
	}
}

func standInToolkit(t *testing.T, release, attributes string) string {
	t.Helper()
	dir := t.TempDir()
	for _, part := range []string{"cuda_nvcc", "cuda_cudart"} {
		attributes += "\n" + sourceBlock(standin.CUDAComponent(t, dir, part, release+".105"))
	}
	return fmt.Sprintf("cuda {\nversion = %q\n%s}\n", release, attributes)
}

func absentBlocks(names ...string) (text string) {
	for _, name := range names {
		text += name + ` { ensure = "absent" }` + "\n"
	}
	return text
}

const greetMakefile = `all:
	$(CC) -shared -fPIC -Wl,-soname,libgreet.so.1 '-DWHERE="$(prefix)"' -DVERSION=$(VERSION) -o libgreet.so.1 greet.c
	id -u >builder
	printf '%s\n' "$$NOTE" >note
install:
	install -D -t $(DESTDIR)$(prefix)/lib libgreet.so.1
	ln -s $(DESTDIR)$(prefix)/lib/libgreet.so.1 $(DESTDIR)$(prefix)/lib/libgreet.so
	install -D -m 4777 -t $(DESTDIR)$(prefix)/share builder note
	mkdir $(DESTDIR)$(prefix)/lib/pkgconfig
	printf 'Name: greet\nDescription: d\nVersion: $(VERSION)\nLibs: -L$(DESTDIR)$(prefix)/lib -lgreet\n' >$(DESTDIR)$(prefix)/lib/pkgconfig/greet.pc
`

func greetBuild(t *testing.T, release, commands string) string {
	t.Helper()
	source := standin.Tar(t, t.TempDir(), "greet.tar.gz",
		standin.Text("greet/Makefile", "VERSION = "+release+"\n"+greetMakefile),
		standin.Text("greet/greet.c", "#include <stdio.h>\nint main() { printf(\"%d %s\\n\", VERSION, WHERE); }\n"))
	return fmt.Sprintf(`build "greet" {
		version  = %q
		env      = { NOTE = "it's $(id) $ORIGIN $${CUDA_HOME} $CUDAARCHS" }
		commands = %s
		%s
	}
	`, release, commands, sourceBlock(source))
}

const greetCommands = `[["make", "-j$JOBS", "prefix=$PREFIX"], ["make", "install", "prefix=$PREFIX"]]`

func ncclBlock(release, method string, source standin.File) string {
	return fmt.Sprintf("nccl {\nversion = %q\nmethod = %q\n%s}\n", release, method, sourceBlock(source))
}

func TestSourceBuildsConform(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	node, dir := startBuildNode(t), t.TempDir()
	host := hostBlock("gpu01", node.SSH, imageOfA100)
	stack := func(cuda, nccl, tests, greet string) string {
		return stackBlock(standInToolkit(t, cuda, "")+ncclBlock(nccl, "build", standin.NCCLSource(t, dir, nccl))+
			"nccl_tests {\n"+sourceBlock(standin.NCCLTestsSource(t, dir, tests))+"}\n"+greetBuild(t, greet, greetCommands)) + host
	}
	has := func(cuda, nccl, tests, greet string) string {
		return fmt.Sprintf(`as() { su - ana -c "$1"; }
			grep -qa 'NCCL version %[2]s+cuda%[1]s' /opt/gpuprov/nccl/lib/libnccl.so.2
			tr '\0' '\n' </opt/gpuprov/nccl/lib/libnccl.so.2 | grep -qax 'gencode: -gencode=arch=compute_80,code=sm_80'
			test ! -e /opt/gpuprov/nccl/lib/libnccl_static.a
			as 'pkg-config --libs nccl' | grep -q '^-L/opt/gpuprov/nccl-%[2]s-cuda%[1]s/lib '
			test "$(readlink /opt/gpuprov/nccl_tests)" = /opt/gpuprov/nccl_tests-%[3]s
			as all_reduce_perf | grep -q 'nccl-tests version %[3]s nccl-headers=\([0-9]*\) nccl-library=\1$'
			test "$(as 'gcc $(pkg-config --libs greet) && ./a.out')" = '%[4]s /opt/gpuprov/greet-%[4]s'
			cd /opt/gpuprov/greet/share
			test "$(cat builder) $(stat -c '%%u %%a' builder)" = '61000 0 755'
			test "$(cat note)" = "it's \$(id) \$ORIGIN /usr/local/cuda-%[1]s 80-real"
			test -z "$(find /opt/gpuprov -name '.*')"`, cuda, nccl, tests, greet)
	}
	conformance.Run(t, conformance.Case{
		Node: node, Rounds: 1,
		Driver: stackDriver{lab: newLab(t), node: node, interruptAt: "build NCCL", stacks: map[conformance.Goal]string{
			conformance.First:   stack("12.1", "2.18.1", "2.13.6", "1"),
			conformance.Second:  stack("12.2", "2.18.3", "2.13.6", "2"),
			conformance.Removed: stackBlock(absentBlocks("cuda", "nccl", "nccl_tests", `build "greet"`)) + host,
		}},
		Holds: map[conformance.Goal]string{
			conformance.First:   has("12.1", "2.18.1", "2.13.6", "1"),
			conformance.Second:  has("12.2", "2.18.3", "2.13.6", "2"),
			conformance.Removed: "test ! -e /opt/gpuprov",
		},
		Damage: []string{"cd /opt/gpuprov; rm nccl/lib/libnccl.so.2.18.3 nccl_tests/bin/all_reduce_perf; echo 0 >greet/share/builder"},
	})
}

func TestFaultyBuildsNameTheirCause(t *testing.T) {
	t.Parallel()
	node, l := startBuildNode(t), newLab(t)
	before := node.Snapshot()
	for commands, cause := range map[string]string{
		`[["gcc", "missing.c"]]`:          "missing.c: No such file",
		`[["touch", "/etc/built"]]`:       "Permission denied",
		`[["make"]]`:                      "installed nothing",
		`[["make"], ["make", "install"]]`: "outside /opt/gpuprov/greet-1",
		`[["make", "prefix=$DESTDIR$PREFIX"], ["make", "install", "prefix=$PREFIX"]]`: "lib/libgreet.so.1 has the staging directory compiled in",
	} {
		l.write(stackBlock(greetBuild(t, "1", commands)) + hostBlock("gpu01", node.SSH, imageOfA100))
		expectDiagnostic(t, l.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed", "build greet 1", cause)
	}
	if diff := before.Diff(node.Snapshot()); diff != "" {
		t.Fatalf("the failed builds left:\n%s", diff)
	}

	node.WriteFile("/usr/local/bin/g++", "#!/bin/sh\necho 'unsupported GNU version' >&2; exit 1\n", 0o755)
	l.write(stackBlock(standInToolkit(t, "12.1", "")+ncclBlock("2.18.3", "build", standin.NCCLSource(t, t.TempDir(), "2.18.3"))) +
		hostBlock("gpu01", node.SSH, imageOfA100))
	expectDiagnostic(t, l.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed", "unsupported GNU version", "the build was not started")
}

func TestAUserBuildsAtHomeAndKeepsWhatIsNoLongerDeclared(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	node, l := startBuildNode(t), newLab(t)
	ssh := node.SSH
	ssh.User = "ana"
	host := hostBlock("gpu01", ssh, "mode = \"user\"\nprefix = \"~/gpu\"\ngpus = [\"H100\"]")
	nccl := strings.Replace(ncclBlock("2.18.3", "tarball", standin.NCCL(t, t.TempDir(), "2.18.3", "12.1")), "\n", "\nsettings = { NCCL_DEBUG = \"WARN\" }\n", 1)
	l.write(stackBlock(standInToolkit(t, "12.1", "")+nccl) + host)
	l.Expect(0, "apply", "--yes")

	l.write(stackBlock(greetBuild(t, "1", greetCommands)+`modulefiles { path = "~/modules" }`) + host)
	l.Expect(0, "apply", "--yes")
	result := node.RunAs("ana", `. gpu/env.sh; nvcc --version; echo "$NCCL_ROOT $NCCL_DEBUG"; gcc -lgreet && ./a.out; cat gpu/greet/share/note; module -t avail 2>&1`)
	expectText(t, result.Stdout, "release 12.1", "/home/ana/gpu/nccl WARN", "1 /home/ana/gpu/greet-1", "/home/ana/gpu/cuda-12.1 90-real",
		"/home/ana/modules", "cuda/12.1", "nccl/2.18.3-cuda12.1", "greet/1")

	l.write(stackBlock(absentBlocks("cuda", "nccl", `build "greet"`, "modulefiles")) + host)
	l.Expect(0, "apply", "--yes")
	if left := strings.Fields(node.MustRun("cd /home/ana; find gpu modules -maxdepth 1 2>/dev/null || true")); !slices.Equal(left, []string{"gpu", "gpu/.gpuprov"}) {
		t.Fatalf("removal left %v", left)
	}
}
