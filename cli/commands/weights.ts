/** The commands of the weight lab: `anneal weights …`. */
import path from 'node:path';
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import type { JobEntry } from '../../core/jobs/store/registry.ts';
import { isStream } from '../../core/system/streams.ts';
import { formatBytes, plural } from '../../core/system/units.ts';
import { VIEWS } from '../../core/weights/analysis/picture-layout.ts';
import type { TensorStatistics } from '../../core/weights/analysis/statistics.ts';
import { cancellingOnInterrupt } from '../interrupt.ts';
import { pathOrJobFolder } from '../job-names.ts';
import { overwriteOption, printBeside, type OverwriteOption } from '../output-file.ts';
import {
  formatOf,
  parseNumber,
  parseWholeNumber,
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

const EXPORT_FORMATS = ['png', 'npy'] as const;
type ExportFormat = (typeof EXPORT_FORMATS)[number];

const PATH =
  'A file of weights (safetensors, GGUF, PyTorch or NumPy), a sharded index, a checkpoint folder, a run or a pack.';
const MAX_TOKENS =
  'The most tokens of the text to measure losses on. Default: 10^11 / parameters, and at least 4,096.';

type Writing = JsonOption & OverwriteOption & { out: string };
type AsJob = Writing & { detach?: boolean };

const DETACH = 'Start the job, print its id and return.';

const overwrite = (): Option =>
  Object.assign(overwriteOption(), {
    description:
      'Replace what is at --out, even one of the inputs. In a folder, only the files that are written are replaced.',
  });

function printOutcome(
  options: Writing,
  result: { notes?: string[]; [key: string]: unknown },
  text: string,
): void {
  sayNotes(result.notes ?? []);
  printBeside([options.out], options, { out: path.resolve(options.out), ...result }, () => text);
}

function printStarted(options: Writing, { id }: JobEntry): void {
  printResult(options, { id, out: path.resolve(options.out) }, () => id);
}

/** Without an ending that says so, a pipe or a device gets a picture. */
function exportFormat({ out, format }: Writing & { format?: ExportFormat }): ExportFormat {
  return (
    format ?? (isStream(path.resolve(out)) && !path.extname(out) ? 'png' : formatOf(out, EXPORT_FORMATS))
  );
}

export function addWeightsCommands(program: Command, call: Call): void {
  const weights = program
    .command('weights')
    .description('Inspect and compare weights, study them as images, and pack them.');
  const onModel = (name: string, description: string) =>
    subcommand(weights, name, description).argument('<path>', PATH);
  const withText = (command: Command) =>
    addTextOptions(command, false)
      .option('--max-tokens <n>', MAX_TOKENS, parseWholeNumber)
      .addOption(engineOption());
  const locate = (given: string) => pathOrJobFolder(call, given);
  const progress = { emit: showProgress };

  onModel('inspect', 'List the tensors, with their statistics.')
    .option('--no-statistics', 'List only names, types and shapes, which is instant for any size.')
    .action(async (given: string, options: JsonOption & { statistics: boolean }) => {
      const model = { path: await locate(given) };
      const found = await call('weights.inventory', { ...model, checksums: options.statistics });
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

  withText(
    onModel(
      'study',
      'Store the weights as PNG and JPEG in 18 ways, and measure the errors. With --data, also measure the loss.',
    ),
  )
    .requiredOption(
      '--out <folder>',
      'The folder for the report, its tables and its previews. An earlier study there is replaced.',
    )
    .option(
      '--calibration-data <paths...>',
      'The text to calibrate the compared packs on. Default: the windows of --data that are not scored.',
    )
    .option('--no-comparisons', 'Measure only the 18 conditions, without fp16, GGUF and packs beside them.')
    .option('--keep-payloads', 'Also write every encoded image, into payloads/ in the output folder.')
    .addOption(overwrite())
    .option('--detach', DETACH)
    .action(async (given: string, options: AsJob) => {
      const input = { ...options, path: await locate(given) };
      if (options.detach) return printStarted(options, await call('weights.startStudy', input));
      const report = await cancellingOnInterrupt((signal) =>
        call('weights.study', input, { ...progress, signal }),
      );
      printOutcome(options, { ...report }, describeStudy(report, options.out));
    });

  withText(onModel('pack', 'Write one smaller file: lossless, or quantised to a number of bits per weight.'))
    .requiredOption('--out <file>', 'The pack to write. It replaces an earlier pack.')
    .option(
      '--bits <n>',
      'The most bits per weight, counting every byte of the pack. With --data, the tensors that the loss is sensitive to get more of them. Default: a lossless pack.',
      parseNumber,
    )
    .option('--eval-data <paths...>', 'The text to measure the loss on. Default: the last tenth of --data.')
    .addOption(overwrite())
    .option('--detach', DETACH)
    .action(async (given: string, options: AsJob) => {
      const input = { ...options, path: await locate(given) };
      if (options.detach) return printStarted(options, await call('weights.startPack', input));
      const report = await cancellingOnInterrupt((signal) =>
        call('weights.pack', input, { ...progress, signal }),
      );
      printOutcome(options, { ...report, stamp: undefined }, describePack(report, options.out));
    });

  subcommand(weights, 'unpack', 'Restore the file or the folder that a pack holds.')
    .argument('<pack>', 'A file that anneal weights pack wrote.')
    .requiredOption(
      '--out <path>',
      'Where to restore it: a new path, or an empty folder. The pack of one file may go into any folder.',
    )
    .addOption(overwrite())
    .action(async (given: string, options: Writing) => {
      const result = await call('weights.unpack', { ...options, path: given }, progress);
      const how = result.lossless ? 'byte for byte' : 'as it was quantised';
      printOutcome(
        options,
        result,
        `${result.out}: ${plural(result.files, 'file')}, ${formatBytes(result.bytes)}, ${how}.`,
      );
    });

  subcommand(weights, 'diff', 'Compare two models, tensor by tensor.')
    .argument('<a>', `The first model. ${PATH}`)
    .argument('<b>', 'The second model, in any of the same forms.')
    .action(async (a: string, b: string, options: JsonOption) => {
      const result = await call('weights.diff', { a: await locate(a), b: await locate(b) }, progress);
      sayNotes(result.notes);
      printResult(options, result, () => describeDifference(result));
    });

  onModel('save', 'Save the model as one condition of the study leaves it.')
    .requiredOption(
      '--condition <id>',
      'The condition, as the study names it, such as jpeg_q100_repair_zero or q4_0.',
    )
    .requiredOption('--out <path>', 'A new folder, or a .safetensors file.')
    .addOption(overwrite())
    .action(async (given: string, options: Writing & { condition: string }) => {
      const { notes } = await call('weights.save', { ...options, path: await locate(given) }, progress);
      printOutcome(options, { condition: options.condition, notes }, options.out);
    });

  onModel('export', 'Write one tensor as a picture or for NumPy.')
    .requiredOption('--tensor <name>', "The tensor's name, as inspect lists it.")
    .requiredOption('--out <file>', 'The file to write. Its ending, .png or .npy, chooses the format.')
    .addOption(
      new Option(
        '--view <view>',
        'What a picture shows: the values, the high or the low byte of each as fp16, or (codec) both bytes as red and green.',
      )
        .choices(VIEWS)
        .default('values'),
    )
    .addOption(
      new Option(
        '--format <format>',
        'The format, for a name that does not say it. Default for /dev/stdout: png.',
      ).choices(EXPORT_FORMATS),
    )
    .addOption(overwrite())
    .action(async (given: string, options: Writing & { tensor: string; format?: ExportFormat }) => {
      const format = exportFormat(options);
      const result = await call('weights.export', { ...options, format, path: await locate(given) });
      printOutcome(options, result, options.out);
    });
}
