/** `anneal weights …`. */
import path from 'node:path';
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { formatBytes, plural } from '../../core/system/units.ts';
import { VIEWS } from '../../core/weights/analysis/picture-layout.ts';
import type { TensorStatistics } from '../../core/weights/analysis/statistics.ts';
import { pathOrJobFolder } from '../job-names.ts';
import {
  formatOf,
  parseNumber,
  printResult,
  progressBar,
  sayNotes,
  showProgress,
  showStatus,
  subcommand,
  type JsonOption,
} from '../terminal.ts';
import { addTextOptions, engineOption } from './models.ts';
import { describeDifference, describeInventory, describePack, describeStudy } from './weights-text.ts';

const PATH = 'A safetensors file, a sharded index, a checkpoint folder, a run or a pack.';
const MAX_TOKENS = 'The most tokens to score. Default: what takes a few seconds.';

type Writing = JsonOption & { out: string };

export function addWeightsCommands(program: Command, call: Call): void {
  const weights = program
    .command('weights')
    .description('Look at weights, study them as images, and pack them.');
  const onModel = (name: string, description: string) =>
    subcommand(weights, name, description).argument('<path>', PATH);
  const withText = (command: Command) =>
    addTextOptions(command, false)
      .option('--max-tokens <n>', MAX_TOKENS, parseNumber)
      .addOption(engineOption());
  const locate = (given: string) => pathOrJobFolder(call, given);

  onModel('inspect', 'List the tensors, with their statistics.')
    .option('--no-statistics', 'Read only the headers, which is instant for any size.')
    .action(async (given: string, options: JsonOption & { statistics: boolean }) => {
      const model = { path: await locate(given) };
      const found = await call('weights.inventory', model);
      const measured: TensorStatistics[] = [];
      const take = (page: TensorStatistics[]) => {
        for (const each of page) measured.push(each);
        showStatus(progressBar(measured.length / found.tensors.length));
      };
      if (options.statistics) await call('weights.statistics', model, { emit: take });
      const tensors = found.tensors.map((tensor, index) => ({ ...tensor, ...measured[index] }));
      const beyond = measured.reduce((sum, each) => sum + each.beyond_fp16_count, 0);
      sayNotes([
        ...found.notes,
        ...(beyond > 0 ? [`It has ${plural(beyond, 'value')} beyond fp16's range.`] : []),
      ]);
      printResult(options, { ...found, beyond_fp16_count: options.statistics ? beyond : null, tensors }, () =>
        describeInventory(found, measured),
      );
    });

  withText(onModel('study', 'Store the weights as PNG and JPEG in 18 ways, and measure the damage.'))
    .requiredOption('--out <folder>', 'For the report, its tables and previews.')
    .option('--calibration-data <paths...>', 'Other text, to calibrate the packs that it is compared with.')
    .option('--no-comparisons', 'Only the 18 conditions.')
    .option('--keep-payloads', 'Also write every encoded image.')
    .action(async (given: string, options: Writing) => {
      const report = await call(
        'weights.study',
        { ...options, path: await locate(given) },
        { emit: showProgress },
      );
      sayNotes(report.notes);
      printResult(options, { ...report, out: path.resolve(options.out) }, () =>
        describeStudy(report, options.out),
      );
    });

  withText(onModel('pack', 'Write one smaller file: lossless, or within a number of bits a weight.'))
    .requiredOption('--out <file>', 'The pack. It replaces an earlier pack, and nothing else.')
    .option(
      '--bits <n>',
      'The most bits a weight, counting every byte of the pack. --data then calibrates.',
      parseNumber,
    )
    .option('--eval-data <paths...>', 'The text to measure the loss on. Default: the last tenth of --data.')
    .action(async (given: string, options: Writing) => {
      const report = await call(
        'weights.pack',
        { ...options, path: await locate(given) },
        { emit: showProgress },
      );
      sayNotes(report.notes);
      printResult(options, { ...report, out: path.resolve(options.out) }, () =>
        describePack(report, options.out),
      );
    });

  subcommand(weights, 'unpack <pack>', 'Restore the file or the folder that a pack holds.')
    .requiredOption('--out <path>', 'It must not exist, unless it is an empty folder.')
    .action(async (given: string, options: Writing) => {
      const result = await call('weights.unpack', { path: given, out: options.out }, { emit: showProgress });
      const how = result.lossless ? 'byte for byte' : 'as it was quantised';
      printResult(
        options,
        result,
        () => `${result.out}: ${plural(result.files, 'file')}, ${formatBytes(result.bytes)}, ${how}.`,
      );
    });

  subcommand(weights, 'diff <a> <b>', "The study's diagnostics for any two checkpoints.").action(
    async (a: string, b: string, options: JsonOption) => {
      const result = await call(
        'weights.diff',
        { a: await locate(a), b: await locate(b) },
        { emit: showProgress },
      );
      sayNotes(result.notes);
      printResult(options, result, () => describeDifference(result));
    },
  );

  onModel('save', 'Save the model as one condition of the study leaves it.')
    .requiredOption('--condition <id>', 'As the study names it, such as jpeg_q100_repair_zero or q4_0.')
    .requiredOption('--out <path>', 'A new folder, or a .safetensors file.')
    .action(async (given: string, options: Writing & { condition: string }) => {
      await call('weights.save', { ...options, path: await locate(given) }, { emit: showProgress });
      printResult(
        options,
        { out: path.resolve(options.out), condition: options.condition },
        () => options.out,
      );
    });

  onModel('export', 'Write one tensor as a picture or for NumPy.')
    .requiredOption('--tensor <name>', 'Its name.')
    .requiredOption('--out <file>', 'A .png or a .npy file.')
    .addOption(new Option('--view <view>', 'What a picture shows.').choices(VIEWS).default('values'))
    .action(async (given: string, options: Writing & { tensor: string }) => {
      const format = formatOf(options.out, ['png', 'npy']);
      await call('weights.export', { ...options, format, path: await locate(given) });
      printResult(options, { out: path.resolve(options.out) }, () => options.out);
    });
}
