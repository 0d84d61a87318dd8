/** The scripts that run a job on a server, run here by the real bash. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ATTEMPT_FILES } from '../../core/jobs/store/own-files.ts';
import { commandFile } from '../../core/launch/transfer/command-file.ts';
import { SCRIPT_FILES } from '../../core/launch/transfer/leftovers.ts';
import { serverScript } from '../../core/launch/transfer/remote-shell.ts';
import { serverSchema, thresholdSchema } from '../../core/servers/config/server.ts';
import { slurmTarget } from '../../core/servers/config/slurm-options.ts';
import { commandArguments, commandName, commandText } from '../../renderer/screens/launch/command-text.ts';
import { ROOT, standIns } from '../support/anneal.js';
import { gpuTools } from '../support/gpu-tools.js';
import { findProgram } from '../support/programs.js';
import { fixture, scratch } from '../support/scratch.js';

const HERE = path.join(ROOT, 'resources/server');
const onLinux = describe.runIf(process.platform === 'linux');

function bash(script, { bin = '/bin', ...variables } = {}) {
  const env = { PATH: `${bin}:/usr/bin:/bin`, ...variables };
  const { stdout, stderr } = spawnSync('setsid', ['-w', 'bash', '--norc', '-c', script], {
    env,
    encoding: 'utf8',
  });
  return (stdout + stderr).trim();
}

function commandOf({ argv = ['true'], entry, worker, nodeMib = null, cards = [], needs = [] }) {
  const payload = worker ? { worker } : { argv };
  const spec = { threshold: thresholdSchema.parse({}), payload, needs: null, gpu: null };
  const server = serverSchema.parse({ name: 'a', ...entry });
  return commandFile({
    spec,
    server,
    work: '/',
    nodeMib,
    argv,
    cwd: '/',
    variables: { JOB: '1' },
    cards,
    needs,
    jobName: 'job',
  });
}

onLinux('the set-up line', () => {
  function jobPrints(setup, line, files, variables) {
    const argv = ['sh', '-c', `echo ${line}`];
    const HOME = scratch({ ...files, 'command.sh': commandOf({ argv, entry: { setup } }) });
    return bash(`bash "${HERE}/job.sh" ~`, { HOME, ...variables });
  }
  const MODULE = 'module() { export LOADED=$SITE/$2; }; export SITE=lab\n';

  test.each([
    ['a profile that prints', { '.profile': `echo hello; echo there >&2; ${MODULE}` }],
    ['a .bashrc that returns early', { '.bashrc': `[ -z "$PS1" ] && return\n${MODULE}` }],
    ['files that read, and start another shell', { '.bash_profile': 'read x; exec sh', '.bashrc': MODULE }],
    ['a file that leaves a process, and exits', { '.bash_profile': `${MODULE}(sleep 9 &); exit` }],
    ['a file that does nothing under Slurm', { '.bashrc': `[[ $SLURM_NODELIST ]] && return\n${MODULE}` }],
  ])('finds `module` in %s', (_, files) => {
    expect(jobPrints('module load cuda', '$LOADED', files, { SLURM_NODELIST: 'n1' })).toBe('lab/cuda');
  });

  test("gets the login files only if it needs them, and they take away neither the GPU nor ssh's PATH", () => {
    const files = {
      '.bashrc': `${MODULE}mine() { :; }; export CUDA_VISIBLE_DEVICES=7 ROCR_VISIBLE_DEVICES=7 PATH=/new:/bin`,
      'modules.sh': '  module load x',
      'plain.sh': '# no module here',
    };
    const seen = (setup) =>
      jobPrints(setup, '$SITE $CUDA_VISIBLE_DEVICES $ROCR_VISIBLE_DEVICES $PATH', files, {
        bin: '/own',
        CUDA_VISIBLE_DEVICES: '2',
      });
    for (const setup of ['export A=1', 'source ~/plain.sh']) expect(seen(setup)).toBe('2 /own:/usr/bin:/bin');
    for (const setup of ['mine', 'A=1; . "$HOME/modules.sh"'])
      expect(seen(setup)).toBe('lab 2 /new:/own:/usr/bin:/bin');
  });

  test('activates through a conda that only the PATH has', () => {
    const bin = standIns({ conda: `[[ $* == 'shell.bash hook' ]] && echo 'conda() { export ACTIVE=$2; }'` });
    expect(jobPrints(`PATH="${bin}:$PATH"; conda activate lab`, '$ACTIVE')).toBe('lab');
  });

  test.runIf(findProgram('micromamba'))('and through the real micromamba', () => {
    const setup = `PATH="${path.dirname(findProgram('micromamba'))}:$PATH"; micromamba activate ~/lab`;
    expect(jobPrints(setup, '${PATH%%:*}', { 'lab/conda-meta/history': '' })).toMatch(/\/lab\/bin$/);
  });
});

onLinux('a typed command line', () => {
  test('means what it means in bash, and comes back from a job as a line that means the same', () => {
    const pieces = [
      'a',
      ' ',
      ' ',
      '=',
      "'b c'",
      '"d $HOME"',
      '"e f"',
      "''",
      '$HOME',
      '~',
      '*',
      '\\ ',
      '{x,y}',
      '#',
      ' | cat',
      ' && echo',
      'é',
    ];
    const cwd = scratch({ file: '' });
    const run = ([program, ...args]) => spawnSync(program, args, { cwd, encoding: 'utf8' }).stdout;
    const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 5 }), (parts) => {
      const line = `printf '[%s]' ${parts.join('')} z`;
      const argv = commandArguments(line);
      expect(run(argv)).toBe(run(['bash', '-c', line]));
      expect(commandArguments(commandText(argv))).toEqual(argv);
    });
    fc.assert(property, { numRuns: 30 });
  });

  test.each([
    ['RATE=0.1 python lib/fit.py', 'fit', true],
    ['time ./go', 'time', true],
    ["make 'a b' x=1", 'make', false],
    ["make # it's all", 'make', true],
  ])('%s', (line, name, needsShell) => {
    expect([commandName(line), commandArguments(line).at(-1) === line]).toEqual([name, needsShell]);
  });
});

onLinux("an AMD job gets HIP's number for its card", () => {
  const cardsWith = (key, values) =>
    values.map((value, gpu) => ({ gpu, card: `card${gpu + 1}`, [key]: value }));
  test.each([
    ['amd-enumeration', cardsWith('hip_id', [2, 0, 1]), '0'],
    ['amd-list', { gpu_data: cardsWith('node_id', [4, 10, 2]) }, '2'],
    ['rocm-smi', { card0: { 'Node ID': '3' }, card1: { 'Node ID': '2' } }, '0'],
    ['amd-enumeration', cardsWith('hip_id', ['N/A', 'N/A']), 'warning: this ROCm does not tell'],
  ])('from %s: %j', (call, answer, expected) => {
    const bin = scratch();
    const tools = gpuTools(bin);
    for (const name of ['18-rocm-smi', '19-amd-smi-rocm6']) tools.replay(fixture(`gpus/${name}.txt`));
    tools.answer(call, JSON.stringify(answer, null, 2));
    const cards = [{ index: 1, vendor: 'amd' }];
    const HOME = scratch({ 'command.sh': commandOf({ argv: ['printenv', 'HIP_VISIBLE_DEVICES'], cards }) });
    const start = '. ~/command.sh; card=("${cards[@]}"); run_attempt ~; cut -f 1 ~/started; cat ~/log.txt';
    const script = `${serverScript('common', 'reserve-gpu', 'runner')}\n${start}`;
    expect(bash(script, { bin, HOME, here: HERE })).toMatch(new RegExp(`^1\n${expected}`));
  });
});

onLinux('a poll', () => {
  function polled(files, tools = {}, request = '') {
    const work = scratch({ 'command.sh': commandOf({}), ...files });
    const script = `${serverScript('common', 'setup', 'slurm', 'poll')}\npoll "$work" 0 0 '${request}'`;
    return bash(script, { work, query_slurm: 'yes', bin: standIns(tools) });
  }
  const DONE = '{\n  "state": "done",\n';
  const FAR = { ended: '', slurm: '7\n', cluster: 'far\n' };
  const accounting = (state) => ({ squeue: 'true', sacct: `[[ $* == '-M far '* ]] && echo ${state}` });

  test.each([
    ['its copy', { ended: '', 'ended.copy': 'failed 3 exit\n' }, {}, 'failed 3 exit'],
    ["the worker's record", { ended: '\0\0\0', 'exit.json': DONE }, {}, 'done - worker'],
    ['the same, with its watcher dead', { runner: '', 'exit.json': DONE }, {}, 'done - worker'],
    ["Slurm's queue", FAR, { squeue: 'echo 17 RUNNING None; echo 7 COMPLETED None' }, 'done 0 exit'],
    ["Slurm's accounting", FAR, accounting('COMPLETED'), 'done 0 exit'],
    ['the same, of a failure', FAR, accounting('OUT_OF_MEMORY'), 'interrupted - slurm OUT_OF_MEMORY'],
    ['nothing', { ended: '' }, {}, 'interrupted - unrecorded'],
  ])('restores a lost exit record from %s', (_, files, tools, ending) => {
    expect(polled(files, tools)).toContain(`ended ${ending}`);
  });

  test('ends no job while Slurm does not answer, and finds one that an older version sent to another cluster', () => {
    expect(polled(FAR, { squeue: 'exit 1' })).toBe('job\nslurm 7');
    const squeue = `[[ $* != '-M all '* ]] || printf 'CLUSTER: a\\nCLUSTER: b\\n7 PENDING Priority\\n'`;
    expect(polled({ slurm: '7\n' }, { squeue, scancel: 'echo "scancel $*"' }, 'stop')).toMatch(
      /scancel -M b 7\npending Priority/,
    );
  });

  test('tells a folder that cannot be read from one that is gone, and ends an orphan only when told to', () => {
    const work = scratch({ other: '' });
    // Whoever runs the tests, nothing can be read through a link to itself.
    fs.symlinkSync('loop', path.join(work, 'loop'));
    const script = `${serverScript('common', 'setup', 'slurm', 'poll')}
      (ANNEAL_ATTEMPT=$(mark_of "$work/gone") sleep 20 &>/dev/null &)
      poll "$work/loop" 0 0 orphan; poll "$work/gone" 0 0 ''; poll "$work/gone" 0 0 orphan`;
    expect(
      bash(script, { work })
        .split('\n')
        .filter((line) => line !== 'job'),
    ).toEqual(['unreadable', 'missing', 'absent']);
    expect(bash(script, { work: scratch() })).toBe('unmounted');
  });

  test('finds a worker done that emptied its own record, and the copy of that end', () => {
    const worker = { milestone: null };
    const HOME = scratch({ 'command.sh': commandOf({ argv: ['true'], worker }), 'exit.json': '' });
    const script = `${serverScript('common', 'runner')}\n. ~/command.sh; run_attempt ~; : >~/ended; reap ~; cat ~/ended`;
    expect(bash(script, { HOME, here: HERE })).toBe('done 0 exit');
  });
});

test("every file that the scripts name in an attempt's folder is known as Anneal's own", () => {
  const folder = path.join(ROOT, 'resources/server');
  const scripts = fs.readdirSync(folder).map((name) => fs.readFileSync(path.join(folder, name), 'utf8'));
  const mentions = scripts.join('').matchAll(/(?<!proc\/)\$(?:1|other|\w*attempt)\/([a-z][a-z.-]*)/g);
  const names = new Set(Array.from(mentions, ([, name]) => name));
  expect([...names].filter((name) => !ATTEMPT_FILES.includes(name)).sort()).toEqual(SCRIPT_FILES);
});

onLinux('sbatch', () => {
  /** Returns the flags about memory and clusters of each call, and the job's log. */
  function submitted(command, { refuses = 'nothing', ...variables } = {}) {
    const worker = { memoryMib: 3000, milestone: null };
    const HOME = scratch({
      'command.sh': commandOf({ worker, entry: { slurm: {} }, ...command }),
      'log.txt': '',
    });
    const bin = standIns({
      sbatch: `echo call $(printf '%s\\n' "$@" | grep -E '^--(mem|clusters|dependency)') >>~/calls
        [[ $* == *--${refuses}* ]] && echo 'sbatch: error: no' || echo '9;far'`,
      squeue: 'true',
    });
    const script = `${serverScript('common', 'setup', 'slurm', 'start')}\nsubmit ~; cat ~/calls ~/log.txt`;
    return bash(script, { HOME, bin, work: HOME, batch: HOME, ...variables });
  }

  test.each([
    ['what the job needs', {}, {}, 'call --mem=3000M'],
    ['no more than a node has', { nodeMib: 2000 }, {}, 'call --mem=2000M'],
    [
      "the user's own flag",
      { entry: { slurm: { options: ['--mem-per-cpu=1G'] } } },
      {},
      'call --mem-per-cpu=1G',
    ],
    ["the user's own variable", {}, { SBATCH_MEM_PER_NODE: '1G' }, 'call'],
    ['nothing for a job of an older version', { worker: {} }, {}, 'call'],
    [
      'nothing, where the site refuses it',
      {},
      { refuses: 'mem' },
      "call --mem=3000M\ncall\nwarning: Slurm refused --mem=3000M, so the job has the site's default. sbatch: error: no",
    ],
  ])('is asked for memory: %s', (_, command, variables, calls) => {
    expect(submitted(command, variables)).toBe(calls);
  });

  test('sends a job to the cluster of the job that it needs', () => {
    const needs = [{ until: 'done', marker: '', attempt: scratch({ slurm: '8\n', cluster: 'far\n' }) }];
    const entry = { slurm: { options: ['--clusters=near,far'] } };
    expect(submitted({ needs, entry, worker: {} })).toBe(
      'call --dependency=afterok:8 --clusters=near,far --clusters=far',
    );
  });

  test("has its cluster and partition read from the user's flags", () => {
    const target = (...options) => slurmTarget({ slurm: { partition: 'gpu', options } });
    expect([target('--cluster-constraint=x'), target('-Ma', '--cluster=b', '-p long')]).toEqual([
      { clusters: '', partition: 'gpu' },
      { clusters: 'b', partition: 'long' },
    ]);
  });
});
