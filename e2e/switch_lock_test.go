package e2e

import (
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// lockFile takes a lock as dpkg and rpm do, and keeps it. Argument: FILE.
const lockFile = `#!/usr/bin/perl
open(my $lock, ">>", $ARGV[0]) or die;
fcntl($lock, 7, my $request = pack("s s x4 q q l x4", 1, 0, 0, 0, 0)) or die;
open(my $done, ">", "/run/locked"); sleep 900`

// beforeStep runs /run/before-STEP, once, just before that step starts. STEP is its id without any path.
const beforeStep = `#!/bin/sh
for argument; do
	case $argument in */runner.sh) hook=/run/before-$(sed 's|:/.*||' "${argument%/*}/id") ;; *) continue ;; esac
	if mv "$hook" /run/hook 2>/dev/null; then STEP=${argument%/*} sh /run/hook; fi
done
exec /usr/bin/systemd-run "$@"
`

// hurriedSleep lets ten minutes of waiting for a lock pass in a moment.
const hurriedSleep = "#!/bin/sh\n[ \"$1\" = 3 ] || exec /bin/sleep \"$@\"\n"

const (
	startJob  = "/usr/bin/systemd-run -q --collect -p Type=exec -u job -p StandardInput=file:/dev/nvidiactl sleep 900"
	endFaults = "systemctl stop job updater; rm -f /run/before-* /run/locked /usr/local/sbin/sleep /usr/local/sbin/apt-get"
)

func takeLock(file string) string {
	return "rm -f /run/locked; /usr/bin/systemd-run -q --collect -u updater /root/updater " + file + "; until [ -e /run/locked ]; do sleep 0.1; done"
}

func prepareFaults(node *testbed.Node) {
	node.WriteFile("/root/updater", lockFile, 0o755)
	node.WriteFile("/usr/local/sbin/systemd-run", beforeStep, 0o755)
}

func TestASwitchThatIsHeldUpLeavesTheHostWorking(t *testing.T) {
	t.Parallel()
	d := driverLab{lab: newLab(t), node: startGPUNode(t, testbed.ToolchainLayer()), mirror: testbed.NewMirror(t, t.TempDir())}
	d.repository = standin.CUDARepo{Distro: "debian12", Drivers: []standin.Driver{{Version: earlierDriver}, {Version: laterDriver}}}.Publish(t, d.mirror.Dir)
	d.node.MustRun("rm /boot/initrd.img-*")
	d.declare(earlierDriver, "")
	d.Expect(0, "apply", "--yes")
	prepareFaults(d.node)
	d.declare(laterDriver, "")

	const frontend, beforeInstall = "/var/lib/dpkg/lock-frontend", "/run/before-packages:driver"
	servicesRun := func(t *testing.T) {
		t.Helper()
		expectEqual(t, "nvidia-persistenced", d.node.MustRun("systemctl is-active nvidia-persistenced || true"), "active")
	}
	jobStartsDuringTheWait := func(t *testing.T) {
		apply := d.startApply()
		apply.await("gpu01", "updater")
		d.node.MustRun(startJob)
		during := d.node.Run("timeout 20 sh -c 'until systemctl is-active nvidia-persistenced; do sleep 0.2; done'")
		d.node.MustRun("systemctl stop updater")
		if code := apply.finish(); code != 3 || during.Code != 0 {
			t.Errorf("the exit code is %d, and during the wait the service was %s", code, during.Stdout)
		}
		expectText(t, apply.output.String(), "waiting for the package database", "updater (root)", "sleep (root)")
	}
	for _, fault := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the install fails", func(t *testing.T) {
			d.node.WriteFile(beforeInstall, "ln -s /bin/false /usr/local/sbin/apt-get", 0o644)
			expectDiagnostic(t, d.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed")
		}},
		{"the install is killed", func(t *testing.T) {
			d.node.WriteFile("/root/kill-step", "#!/bin/sh\nsystemctl kill -s KILL 'gpuprov-2*'; sleep 60\n", 0o755)
			d.node.WriteFile(beforeInstall, "ln -s /root/kill-step /usr/local/sbin/apt-get", 0o644)
			expectDiagnostic(t, d.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_interrupted")
		}},
		{"the controller is lost, and the next run finds a job", func(t *testing.T) {
			d.node.WriteFile(beforeInstall, "touch /run/reached; while [ -e /run/reached ]; do sleep 0.1; done; : >$STEP/job.sh", 0o644)
			apply := d.startApply()
			d.node.MustRun("timeout 300 sh -c 'until [ -e /run/reached ]; do sleep 0.1; done'; ! systemctl is-active nvidia-persistenced")
			_ = apply.Process.Kill()
			apply.finish()
			d.node.MustRun("rm /run/reached; " + startJob)
			d.Expect(3, "apply", "--yes")
		}},
		{"the lock is never given up", func(t *testing.T) {
			d.node.WriteFile("/usr/local/sbin/sleep", hurriedSleep, 0o755)
			d.node.MustRun(takeLock(frontend))
			expectDiagnostic(t, d.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed", "ten minutes", "updater (root)")
		}},
		{"the lock is held from the start", func(t *testing.T) {
			d.node.MustRun(takeLock(frontend))
			jobStartsDuringTheWait(t)
		}},
		{"the lock is taken once the services are stopped", func(t *testing.T) {
			d.node.WriteFile(beforeInstall, takeLock(frontend), 0o644)
			jobStartsDuringTheWait(t)
		}},
		{"a job starts once the services are stopped", func(t *testing.T) {
			d.node.WriteFile(beforeInstall, startJob, 0o644)
			expectDiagnostic(t, d.report(3, "apply", "--yes").Hosts[0].Diagnostics, "gpus_busy", "sleep (root)")
		}},
	} {
		t.Run(fault.name, func(t *testing.T) {
			defer d.node.Run(endFaults)
			d.node.MustRun("systemctl reset-failed; systemctl start nvidia-persistenced")
			fault.run(t)
			servicesRun(t)
			expectText(t, d.node.MustRun("modinfo -F version nvidia; nvidia-smi -L"), earlierDriver)
		})
	}

	t.Log("the switch goes on once the lock is free, although the updater has ruined apt's lists")
	d.node.WriteFile(beforeInstall, takeLock(frontend), 0o644)
	apply := d.startApply()
	apply.await("gpu01", "updater")
	d.node.MustRun(`for list in /var/lib/apt/lists/*_Packages*; do rm "$list"; printf 'Version: 1\n\n' >"${list%_Packages*}_Packages"; done
		! apt-cache policy && systemctl stop updater`)
	apply.end(0)
	servicesRun(t)
	expectLoaded(t, &d.node.Host, laterDriver)
}

func TestAJobThatStartsBeforeAnyDisruptiveStepIsSpared(t *testing.T) {
	t.Parallel()
	l, node := newLab(t), testbed.Start(t, testbed.Options{GPUs: []testbed.GPU{{Device: testbed.A100}}})
	l.write(lightStack(t, olderCuDNN) + hostBlock("gpu01", node.SSH, imageOfA100))
	l.Expect(0, "apply", "--yes")
	before := cudnnInUse(node)
	prepareFaults(node)
	node.MustRun("touch /dev/nvidiactl")
	l.write(lightStack(t, newerCuDNN) + hostBlock("gpu01", node.SSH, ""))
	node.WriteFile("/run/before-link", startJob, 0o644)
	expectDiagnostic(t, l.report(3, "apply", "--yes").Hosts[0].Diagnostics, "gpus_busy", "sleep (root)")
	expectEqual(t, "the cuDNN in use", cudnnInUse(node), before)
}

func TestAJobThatStartsWhileDnfIsLockedIsSpared(t *testing.T) {
	p := startPackageLab(t, testbed.Options{Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9, GPUs: []testbed.GPU{{Device: testbed.A100}}}, imageOfA100)
	p.publish(standin.CUDARepo{Distro: "rhel9", NCCL: []standin.Build{{Version: "2.25.1", CUDA: "12.8"}}})
	p.apply(ncclFor12)
	prepareFaults(p.node)
	p.node.MustRun("touch /dev/nvidiactl")
	asImage := p.text(`nccl { ensure = "absent" }`)
	p.write(strings.Replace(asImage, imageOfA100, "", 1))

	const dnfLock = "/var/lib/dnf/rpmdb_lock.pid"
	for name, take := range map[string]string{
		"rpm": takeLock(`"$(rpm --eval '%{_rpmlock_path}')"`),
		"dnf": takeLock("/run/unrelated") + "; systemctl show -p MainPID --value updater >" + dnfLock,
	} {
		t.Run(name, func(t *testing.T) {
			defer p.node.Run(endFaults)
			p.node.MustRun(take)
			apply := p.startApply()
			apply.await("gpu01", "updater")
			p.node.MustRun(startJob + "; systemctl stop updater")
			expectText(t, apply.end(3), "waiting for the package database", "updater (root)", "sleep (root)")
			p.holds("at 2.25.1 libnccl")
		})
	}

	// Another dnf gets in after the last look, and before this one has its lock. With no driver, only an image verifies.
	p.write(asImage)
	p.node.WriteFile("/run/before-dnf", takeLock("/run/unrelated")+"; systemctl show -p MainPID --value updater >"+dnfLock, 0o644)
	p.node.WriteFile("/usr/local/sbin/dnf", "#!/bin/sh\ncase \"$*\" in *' -y '*remove*) ! mv /run/before-dnf /run/hook 2>/dev/null || sh /run/hook ;; esac\nexec /usr/bin/dnf \"$@\"\n", 0o755)
	apply := p.startApply()
	apply.await("gpu01", "waiting for the package database")
	p.node.MustRun("systemctl stop updater")
	apply.end(0)
	p.holds("without libnccl")
}
