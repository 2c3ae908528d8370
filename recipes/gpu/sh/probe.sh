# shellcheck shell=sh disable=SC2154,SC2034
smi_seconds=30
print_gpu() {
	row gpu "$address" "$index" "$model" "$power_limit" "$power_min" "$power_max" "$ecc" "$ecc_next" "$mig" "$mig_next" "$compute_mode" "$clocks" "$clock_max"
	each_volatile row volatile
}
! operator_owns_mig || row operator yes
if read_gpus; then each_gpu print_gpu; else row problem "$problem"; fi
