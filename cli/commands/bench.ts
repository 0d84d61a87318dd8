/** The command `anneal bench`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import type { Timing } from '../../core/api/features/timings.ts';
import { isRemote } from '../../core/launch/spec/where-flags.ts';
import { formatInteger } from '../../core/system/units.ts';
import type { Settings } from '../../core/train/settings/settings.ts';
import {
  TIMINGS_TABLE,
  TIMING_MODEL_NAMES,
  type TimingModelName,
} from '../../core/train/settings/timing-models.ts';
import { onInterrupt } from '../interrupt.ts';
import { terminalEvents, whereFrom } from '../remote.ts';
import { settingOption } from '../setting-options.ts';
import { printResult, say, sayNotes, subcommand, table, type JsonOption } from '../terminal.ts';
import { offerMicromamba } from './engines.ts';
import { addGpuFlags } from './gpus.ts';

interface BenchOptions extends JsonOption, Partial<Pick<Settings, 'engine' | 'device'>> {
  sizes?: TimingModelName[];
  table: string;
}

const describe = (results: Timing[]): string =>
  table([
    ['Model', 'Device', 'Computed with', 'ms/step', 'Tokens/s', 'GFLOP/s'],
    ...results.map((each) => [
      each.size,
      each.gpu ?? each.cpu,
      each.method,
      String(each.step_ms),
      formatInteger(each.tokens_per_second),
      String(each.gflops),
    ]),
  ]);

export function addBenchCommand(program: Command, call: Call): void {
  const command = subcommand(
    program,
    'bench',
    'Time training on this machine or a server, and add the result to a table.',
  )
    .addOption(
      new Option('--sizes <names...>', 'The models to time. Default: all.').choices(TIMING_MODEL_NAMES),
    )
    .option('--table <name>', 'The benchmark table to add the results to.', TIMINGS_TABLE)
    .addOption(settingOption('engine'))
    .addOption(settingOption('device'))
    .option(
      '--on <where>',
      "What to time: local for this machine, auto for the best free GPU, or a server's name. Default: local.",
    );
  addGpuFlags(command);
  command.action(async (options: BenchOptions) => {
    const { sizes, engine, device } = options;
    const where = whereFrom(options);
    const downloadMicromamba = !isRemote(where) && (await offerMicromamba(call, { engine, device }));
    const { attended, emit } = terminalEvents(call);
    const cancel = new AbortController();
    onInterrupt(() => Promise.resolve(cancel.abort()));
    const input = { sizes, engine, device, where, table: options.table, attended, downloadMicromamba };
    const result = await call('timings.measure', input, { emit, signal: cancel.signal });
    sayNotes([...new Set(result.results.flatMap(({ notes }) => notes))]);
    say(`Added to the table "${result.table}".`);
    printResult(options, result, () => describe(result.results));
  });
}
