#include "analyzer/commands/commands.h"

const struct command commands[] = {
    {"report", COMMAND_REPORT, report_main, "TRACE...",
     "where the time goes, and what to fix (the default)",
     "Explains where a GPU program's time goes, from a trace that libgpuprof.so recorded.\n"
     "\n"
     "Usage: gpuanalyze [OPTIONS] TRACE...\n"
     "\n"
     "A TRACE is a file or a folder. Of several runs in a folder, FOLDER@2 is the second.\n"
     "For a command's own help: gpuanalyze help COMMAND\n",

     "Examples:\n"
     "  LD_PRELOAD=$(gpuanalyze --recorder-path) ./app && gpuanalyze trace.pb\n"
     "  gpuanalyze record -o run.pb -- ./app --size 4096 && gpuanalyze --json run.pb\n"
     "  gpuanalyze sweep n=1M,2M,4M,8M,16M -- ./app --size {n} && gpuanalyze predict --at n=160M "
     "sweep\n"
     "\n"
     "Exit status: 0 done, 2 bad usage or input.\n"},

    {"record", COMMAND_RECORD, record_main, "-- COMMAND", "record a run",
     "Runs a program under the recorder, then stores source lines in its trace. Unlike a bare\n"
     "LD_PRELOAD, it also times loading and tear-down. Signals are passed on to the program.\n"
     "\n"
     "Usage: gpuanalyze record [OPTION...] -- COMMAND [ARGUMENT...]\n",

     "Examples:\n"
     "  gpuanalyze record -o big.pb -- ./app --size 1000000\n"
     "  gpuanalyze record -o job/ -- mpirun -n 4 ./app     on one machine\n"
     "  srun gpuanalyze record -o job/ -- ./app            on any number\n"
     "  gpuanalyze record --window manual -- ./server      for gpuanalyze capture\n"
     "\n"
     "Exit status: the program's (128 + N after signal N). It is 2 if the program succeeded but\n"
     "recording was refused or failed, if an option is wrong, or if the recorder does not load.\n"},

    {"capture", COMMAND_CAPTURE, capture_main, "PID --duration 5s", "record a running service",
     "Records a running program that was started with gpuanalyze record --window manual, and\n"
     "prints the new trace's path. The program runs on, and can be captured again.\n"
     "\n"
     "Usage: gpuanalyze capture PID [OPTION...]\n"
     "\n"
     "PID is the program's, or that of record or of another process that started it. It must be\n"
     "yours. Ctrl-C ends the capture early, and keeps the trace.\n",

     "Examples:\n"
     "  gpuanalyze capture 4242 --duration 5s\n"
     "  gpuanalyze \"$(gpuanalyze capture 4242 --duration 500ms -o captures/)\"\n"
     "\n"
     "Exit status: 0 done, 2 if nothing was captured, records were lost or the program ended.\n"},

    {"sweep", COMMAND_SWEEP, sweep_main, "n=A,B,C -- COMMAND {n}", "record several sizes",
     "Records a program at several sizes, for gpuanalyze predict. The ranks of a job are one run.\n"
     "A run that fails is reported and the others are kept. The same command again redoes only\n"
     "what is missing, and the runs that used a file which has changed since.\n"
     "\n"
     "Usage: gpuanalyze sweep NAME=A,B,C [NAME=D,E] [OPTIONS] -- COMMAND {NAME}\n"
     "       gpuanalyze sweep --for NAME=SIZE [NAME=FIRST] [OPTIONS] -- COMMAND {NAME}\n"
     "\n"
     "Values are sizes (4096, 1e6, 64K, 2Gi), or files, whose size in bytes is used. With two\n"
     "parameters, every pair is run. The program's output goes to a log beside each trace.\n"
     "A command that never uses the GPU is timed instead, for gpuanalyze offload.\n",

     "Examples:\n"
     "  gpuanalyze sweep --for n=1G -- ./app --size {n}\n"
     "  gpuanalyze sweep n=1M,2M,4M,8M,16M -- ./app --size {n}\n"
     "  gpuanalyze sweep input=a.fa,b.fa,c.fa -o scans -- seqscan query.fa {input}\n"
     "  gpuanalyze sweep --cpu n=1M,2M,4M,8M -o cpu -- ./app --cpu --size {n}\n"
     "\n"
     "Exit status: 0 if every run is recorded or timed and up to date, otherwise 2.\n"},

    {"predict", COMMAND_PREDICT, predict_main, "--at n=N TRACE...", "the time at another size",
     "Predicts a program's time and memory at another size or on another GPU, or its time with\n"
     "more steps, without the recorder.\n"
     "\n"
     "Usage: gpuanalyze predict --at NAME=SIZE[,NAME=SIZE] [OPTIONS] TRACE...\n"
     "       gpuanalyze predict --scale FACTOR [OPTIONS] TRACE...\n"
     "       gpuanalyze predict --steps N [OPTIONS] TRACE...\n"
     "       gpuanalyze predict --target PROFILE [OPTIONS] TRACE...\n"
     "\n"
     "A TRACE is a file or a folder. Its size is, of these, the first that exists: what follows\n"
     "its name, as in run.pb:n=4096; what sweep or GPUPROF_PARAMS recorded; the one number that\n"
     "differs between the command lines; the bytes that it uploaded.\n",

     "Examples:\n"
     "  gpuanalyze predict --at n=1e9 --at n=4e9 sweep\n"
     "  gpuanalyze predict --at input=big.fa scans\n"
     "  gpuanalyze predict --scale 10 --work n^1.5 trace.pb\n"
     "  gpuanalyze predict --steps 90000 trace.pb\n"
     "  gpuanalyze predict --target l40s --bound 'dgemm*=fp64' trace.pb\n"},

    {"offload", COMMAND_OFFLOAD, offload_main, "--cpu TIMINGS TRACE...",
     "from which size the GPU beats the CPU",
     "Says from which size the GPU beats the CPU, by how much, and how hard going further\n"
     "will be.\n"
     "\n"
     "Usage: gpuanalyze offload --cpu TIMINGS [OPTIONS] TRACE...\n"
     "\n"
     "A TRACE is a file or a folder, with sizes as for gpuanalyze predict. TIMINGS is the folder\n"
     "of gpuanalyze sweep --cpu, or a CSV of size and seconds.\n",

     "Examples:\n"
     "  gpuanalyze sweep n=1M,2M,4M,8M -o gpu -- ./app {n}\n"
     "  gpuanalyze sweep n=1M,2M,4M,8M -o cpu --cpu -- ./app --cpu {n}\n"
     "  gpuanalyze offload --cpu cpu --at n=1G gpu\n"},

    {"explain", COMMAND_EXPLAIN, explain_main, "TRACE N", "the evidence behind a finding",
     "Shows the stack and the arithmetic behind a finding, and a sketch of its fix.\n"
     "\n"
     "Usage: gpuanalyze explain [OPTIONS] TRACE... N\n"
     "\n"
     "N is the number of the fix in the report on the same traces, with the same options.\n",

     "Example:\n"
     "  gpuanalyze explain trace.pb 1\n"},

    {"diff", COMMAND_DIFF, diff_main, "OLD NEW", "what changed, and what a fix gave back",
     "Shows what changed between two runs, by cost class and by line, and puts the saving that "
     "the\n"
     "old run's findings promised beside the one achieved. Lines match across rebuilds.\n"
     "\n"
     "Usage: gpuanalyze diff [OPTIONS] OLD NEW\n"
     "\n"
     "Each is one run: a file or a folder. Of several runs in a folder, FOLDER@2 is the second.\n",

     "Example, after a second recording has moved the first to trace.1.pb:\n"
     "  gpuanalyze diff trace.1.pb trace.pb\n"},

    {"check", COMMAND_CHECK, check_main, "--max NAME=LIMIT TRACE",
     "fail if a run exceeds a budget, for CI",
     "Fails if a run exceeds a budget, over all its ranks. A run never passes if its program or\n"
     "its GPU work failed, if a trace is missing, incomplete or has no GPU work, or if a figure\n"
     "is unknown.\n"
     "\n"
     "Usage: gpuanalyze check [OPTIONS] TRACE...\n"
     "\n"
     "The traces must be of one run. Of several in a folder, FOLDER@last is the latest.\n",

     "Times: wall, working-time, step-time, once-time, transfer-time, kernel-time, copy-time\n"
     "Bytes: copy-bytes, upload-bytes, download-bytes, device-memory\n"
     "Counts: kernels, copies, waits, allocations, findings\n"
     "\n"
     "Without --max, the budget is findings=0. With a baseline, it is copy-bytes=+1%, copies=+1%,\n"
     "kernels=+1%, kernel-time=+10%, working-time=+25% and findings=+0, and step-time=+25% where\n"
     "both runs have the same loop.\n"
     "\n"
     "Examples:\n"
     "  gpuanalyze check --max copy-bytes=2GB --max findings=0 trace.pb\n"
     "  gpuanalyze check --baseline main.pb trace.pb\n"
     "\n"
     "Exit status: 0 passed, 1 failed, 2 bad usage or input.\n"},

    {"export", COMMAND_EXPORT, export_main, "-o FILE TRACE...",
     "write for Perfetto, a spreadsheet or Extra-P",
     "Writes traces in the format of another tool.\n"
     "\n"
     "Usage: gpuanalyze export [--format FORMAT] [-o FILE] TRACE...\n",

     "Examples:\n"
     "  gpuanalyze export -o run.pftrace --from 2s --to 2.5s trace.pb\n"
     "  gpuanalyze export --format csv-sites trace.pb > sites.csv\n"
     "  gpuanalyze export -o growth.jsonl sweep && extrap --json growth.jsonl\n"},

    {"summarize", COMMAND_SUMMARIZE, summarize_main, "TRACE...",
     "analyse the ranks of a large job in parallel",
     "Analyses each trace, and keeps the result in a hidden file beside it. The report, explain,\n"
     "diff and check then merge those shares: the same answer, sooner. Give them the same "
     "options.\n"
     "Behind srun, mpirun or torchrun, each task takes its part of the traces.\n"
     "\n"
     "Usage: gpuanalyze summarize [OPTIONS] TRACE...\n",

     "Example:\n"
     "  srun gpuanalyze summarize job/ && gpuanalyze job/\n"},

    {"symbolize", COMMAND_SYMBOLIZE, symbolize_main, "TRACE...", "store source lines in a trace",
     "Stores function names and source lines in traces, so that they read the same on any\n"
     "machine. Only binaries with the recorded build id are used. It also removes\n"
     "command-line secrets.\n"
     "\n"
     "Usage: gpuanalyze symbolize [--binaries FOLDER] TRACE...\n",

     "Example:\n"
     "  gpuanalyze symbolize trace.pb && scp trace.pb laptop:\n"},

    {"doctor", COMMAND_DOCTOR, doctor_main, "", "whether this machine can record",
     "Says whether this machine can record, and if not, why and what to do. It ends with a trial\n"
     "recording of one small upload, and leaves no file behind. Run it in the folder, and with "
     "the\n"
     "variables, that the program will have.\n"
     "\n"
     "Usage: gpuanalyze doctor [--json]\n",

     "Examples:\n"
     "  gpuanalyze doctor\n"
     "  GPUPROF_OUTPUT=/scratch/run.%r.pb srun --gpus 1 gpuanalyze doctor\n"
     "\n"
     "Exit status: 0 it can record and no check failed, 1 otherwise, 2 bad usage.\n"},

    {0}};
