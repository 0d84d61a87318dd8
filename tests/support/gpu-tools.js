/** Stand-ins for nvidia-smi and the like. They answer from files, so a test can change a server while it is watched. */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

/** The kinds of call that get an answer of their own, as patterns of bash. Any other goes by the tool's name. */
const CALLS = {
  cards: '*nvidia-smi --query-gpu=index,uuid,name,*',
  samples: '*nvidia-smi --query-gpu=index,utilization.gpu,*',
  modes: '*nvidia-smi --query-gpu=index,compute_mode,*',
  driver: '*nvidia-smi --query-gpu=driver_version*',
  processes: '*nvidia-smi --query-compute-apps=*',
  slices: '*nvidia-smi -L',
  pmon: '*nvidia-smi pmon*',
  metric: 'amd-smi metric*',
  'amd-processes': 'amd-smi process*',
  'amd-enumeration': 'amd-smi list -e*',
  'amd-list': 'amd-smi list*',
  'amd-static': 'amd-smi static*',
};

const SCRIPT = `#!/bin/bash
answers=\${0%/*}/answers
case "\${0##*/} $*" in
${Object.entries(CALLS)
  .map(([call, pattern]) => `  ${pattern.replaceAll(' ', '\\ ')}) call=${call} ;;`)
  .join('\n')}
  *) call=\${0##*/} ;;
esac
echo "$call" >>"$answers/calls"
[[ -e $answers/$call.sh ]] && . "$answers/$call.sh"
while [[ $* == *' -l 1' ]]; do sleep 1 >/dev/null 2>&1; . "$answers/$call.sh"; done
exit "\${status:-0}"
`;

/**
 * @typedef {object} StandInCard
 * @property {number} [memory] in use, in MiB
 * @property {number} [total]
 * @property {number} [utilization]
 * @property {string} [name]
 * @property {string} [uuid]
 * @property {{pid: number, memory?: number, sm?: number, command?: string}[]} [processes]
 */

const quote = (/** @type {string} */ text) => `'${text.replaceAll("'", `'\\''`)}'`;
const asLines = (/** @type {unknown[][]} */ rows, separator = ', ') =>
  rows.map((row) => `${row.join(separator)}\n`).join('');

/** @param {string} bin a folder on the server's PATH */
export function gpuTools(bin) {
  const answers = path.join(bin, 'answers');
  fs.mkdirSync(answers, { recursive: true });
  fs.writeFileSync(path.join(answers, 'calls'), '');
  const uuids = Array.from({ length: 16 }, () => `GPU-${randomUUID()}`);

  /** @param {string} tool */
  function install(tool) {
    if (!fs.existsSync(path.join(bin, tool))) fs.writeFileSync(path.join(bin, tool), SCRIPT, { mode: 0o755 });
  }

  /** @type {(call: string, bash: string) => void} */
  function behave(call, bash) {
    fs.writeFileSync(path.join(answers, 'next'), `${bash}\n`);
    fs.renameSync(path.join(answers, 'next'), path.join(answers, `${call}.sh`));
  }

  /** @type {(call: string, stdout: string, stderr?: string, status?: number) => void} */
  const answer = (call, stdout, stderr = '', status = 0) =>
    behave(call, `printf %s ${quote(stdout)}; printf %s ${quote(stderr)} >&2; status=${status}`);

  return {
    /** Of the cards that `show` makes, by index. */
    uuids,
    behave,
    answer,
    /** How often a kind of call was made. */
    calls: (/** @type {string} */ call) =>
      fs
        .readFileSync(path.join(answers, 'calls'), 'utf8')
        .split('\n')
        .filter((each) => each === call).length,

    /** @param {StandInCard[]} given NVIDIA cards; `{}` is an idle one */
    show(given) {
      const defaults = {
        memory: 0,
        total: 81559,
        utilization: 0,
        name: 'NVIDIA H100 80GB HBM3',
        processes: [],
      };
      const cards = given.map((card, index) => ({ ...defaults, index, uuid: uuids[index], ...card }));
      const processes = cards.flatMap((card) =>
        card.processes.map((each) => ({
          card,
          memory: card.memory,
          sm: card.utilization,
          command: 'python',
          ...each,
        })),
      );
      install('nvidia-smi');
      answer('cards', asLines(cards.map((c) => [c.index, c.uuid, c.name, c.memory, c.total, c.utilization])));
      answer('samples', asLines(cards.map((c) => [c.index, c.utilization, c.memory])));
      answer('modes', asLines(cards.map((c) => [c.index, 'Default', 'Disabled'])));
      answer('driver', asLines(cards.map(() => ['570.133.20'])));
      answer('processes', asLines(processes.map((p) => [p.card.uuid, p.pid, p.memory])));
      const rows = processes.map((p) => [p.card.index, p.pid, 'C', p.sm, p.command]);
      answer('pmon', asLines([['# gpu pid type sm command'], ...rows], ' '));
    },

    /** @param {string} file one of tests/fixtures/gpus, whose commands then answer as it says */
    replay(file) {
      for (const block of fs
        .readFileSync(file, 'utf8')
        .split(/^@@ cmd /m)
        .slice(1)) {
        const [, command, stdout, stderr, exit] =
          /^(.*)\n([^]*?)(?:^@@ stderr\n([^]*?))?^@@ exit (\S+)/m.exec(block) ?? [];
        const tool = path.basename(command.split(' ')[0]);
        const matches = (/** @type {string} */ pattern) =>
          new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(command);
        const call = Object.entries(CALLS).find(([, pattern]) => matches(pattern))?.[0] ?? tool;
        install(tool);
        // Where the status is not known, a failure is the harder case.
        answer(call, stdout, stderr, exit === '?' ? 15 : Number(exit) || 0);
        if (call !== 'cards') continue;
        const rows = [...stdout.matchAll(/^(\d+), .*, (.+), .+, (.+)$/gm)];
        answer(
          'samples',
          asLines(rows.map(([, index, memory, utilization]) => [index, utilization, memory])),
        );
      }
    },
  };
}
