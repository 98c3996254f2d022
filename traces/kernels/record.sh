#!/bin/bash
# Times and records one set of loops: record.sh BUILD OUTPUT development|unseen. See README.md.
set -u
build=$1 output=$2
scripts=$(dirname "$0")/../../reference-apps/faults/kernel_pairs
export GPU_LOCK=$output/lock GPUPROF_SAMPLE=off
export XLA_PYTHON_CLIENT_PREALLOCATE=false TORCHINDUCTOR_COMPILE_THREADS=1
mkdir -p "$output" && touch "$GPU_LOCK"

timed() { "${@:2}" >"$output/$1.jsonl"; }
recorded() { "$build/bin/gpuanalyze" record -o "$output/$1.pb" -- "${@:2}" >/dev/null; }

# The scripts import and compile side by side, and measure in turn.
script() {
    timed "$1" python "$scripts/$2" 3 "${@:3}" &
    recorded "$1" python "$scripts/$2" 1 "${@:3}" &
}

# It is done by the time that they have imported.
program() {
    exec 9<"$GPU_LOCK" && flock 9
    timed cuda "$build/faults/kernel-pairs" 3 "$@"
    recorded cuda "$build/faults/kernel-pairs" 1 "$@"
    flock -u 9
}

case $3 in
development)
    script torch1 with_torch.py activation distance
    script torch2 with_torch.py normalise blend
    script torch3 with_torch.py training
    script torch4 with_torch.py optimizer perceptron retrieval batches library averaging
    script cupy with_cupy.py potential heat vegetation raw library
    script numba with_cupy.py transpose
    script jax with_jax.py density
    program blur product tiles escape gather total rows paths bodies grade drift sweeps streams
    ;;
unseen)
    script torch1 with_torch.py options cell
    script torch2 with_torch.py focal
    script torch3 with_torch.py decoder
    script torch4 with_torch.py momentum encoder clustering energy
    script cupy with_cupy.py reaction brightness spectrum
    script jax with_jax.py huber
    program life dilate bins bisect crack peak assign expose descend
    ;;
esac
wait
rm "$GPU_LOCK"
