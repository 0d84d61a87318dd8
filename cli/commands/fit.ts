/** `anneal fit`, and how the terminal shows a law. */
import { InvalidArgumentError, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { figurePdf } from '../../core/charts/pdf.ts';
import { figureSvg } from '../../core/charts/svg.ts';
import { lawsFigure, savingText } from '../../core/scaling/compare.ts';
import { scalingFigure, seriesBySize } from '../../core/scaling/figure.ts';
import type { Fit } from '../../core/scaling/fit.ts';
import type { GroupedFits } from '../../core/scaling/groups.ts';
import {
  coefficientRows,
  formatCount,
  formatSignificant,
  formatInterval,
  heldOutText,
  lawText,
} from '../../core/scaling/format.ts';
import { allocate, CONFIDENCE, defaultCompute, type Point } from '../../core/scaling/law.ts';
import type { TablePoints } from '../../core/scaling/points.ts';
import {
  allocationNotes,
  parseTarget,
  predict,
  type Prediction,
  type Target,
} from '../../core/scaling/predict.ts';
import { refusal } from '../../core/system/errors.ts';
import { formatLoss, plural } from '../../core/system/units.ts';
import { overwriteOption, outputFile, printBeside, type OverwriteOption } from '../output-file.ts';
import { parseNumber, sayNotes, subcommand, table, type JsonOption } from '../terminal.ts';

export interface ComputeOption {
  compute?: number;
  predict?: Target;
}

interface FitOptions extends OverwriteOption, JsonOption, ComputeOption {
  paramsColumn?: string;
  tokensColumn?: string;
  lossColumn?: string;
  where?: { column: string; value: string }[];
  by?: string;
  control?: string;
  svg?: string;
  pdf?: string;
}

export function parseCompute(text: string): number {
  const flops = parseNumber(text);
  if (flops <= 0) throw new InvalidArgumentError('It must be a number above 0, such as 1e21.');
  return flops;
}

function parsePredict(text: string): Target {
  const target = parseTarget(text);
  if (target) return target;
  throw new InvalidArgumentError(
    'Give the parameters and the tokens, each from 1 to 1e30, with one comma between them, such as 124M,2.5B.',
  );
}

/** The questions that can be asked of a law: `--compute` and `--predict`. */
export function addComputeOption(command: Command): Command {
  return command
    .option(
      '--compute <flops>',
      'The compute budget to give the best model size for. Default: ten times that of the largest run.',
      parseCompute,
    )
    .option(
      '--predict <params,tokens>',
      'Predict the loss of a model of this size after this many tokens, such as 124M,2.5B.',
      parsePredict,
    );
}

const predictionJson = ({ runInterval, ...rest }: Prediction) => ({ ...rest, run_interval: runInterval });

/** The JSON and the text for a fit. */
export function presentFit(fit: Fit, points: Point[], notes: string[], options: ComputeOption) {
  const { compute, predict: target } = options;
  const { law, intervals, objective, heldOut } = fit;
  const best = allocate(fit, compute ?? defaultCompute(points));
  const { prediction, notes: warnings } = target
    ? predict(fit, points, target)
    : { prediction: null, notes: [] };
  if (compute !== undefined) warnings.push(...allocationNotes(points, best, compute));
  const json = {
    ...law,
    intervals,
    confidence: CONFIDENCE,
    resamples: fit.resampled.length,
    objective,
    points: points.length,
    optimal: best,
    ...(target && { prediction: prediction && predictionJson(prediction) }),
    held_out: heldOut && { ...heldOut, relative_error: heldOut.predicted / heldOut.loss - 1 },
    notes: [...notes, ...fit.notes, ...warnings],
  };
  const interval = `${100 * CONFIDENCE} % INTERVAL`;
  const paragraphs = [
    `${lawText(law)}\nfrom ${plural(points.length, 'point')}, with a Huber objective of ${formatSignificant(objective, 6)}`,
    table([
      ['', 'VALUE', interval],
      ...coefficientRows(fit).map((row) => [row.symbol, row.value, row.interval]),
    ]),
    best &&
      table([
        [`Best for ${formatSignificant(best.flops)} FLOPs`, 'VALUE', interval],
        ['Parameters', formatCount(best.params), formatInterval(best.intervals?.params, formatCount)],
        ['Tokens', formatCount(best.tokens), formatInterval(best.intervals?.tokens, formatCount)],
        ['Loss', formatLoss(best.loss), formatInterval(best.intervals?.loss, formatLoss)],
      ]),
    prediction &&
      table([
        [
          `At ${formatCount(prediction.params)} parameters, ${formatCount(prediction.tokens)} tokens`,
          'LOSS',
          interval,
        ],
        ['By the law', formatLoss(prediction.loss), formatInterval(prediction.interval, formatLoss)],
        ['Of one run', formatLoss(prediction.loss), formatInterval(prediction.runInterval, formatLoss)],
      ]),
    heldOut && heldOutText(heldOut),
  ];
  return { json, text: paragraphs.filter(Boolean).join('\n\n') };
}

/** The JSON and the text for the laws of several recipes. */
function presentGroups(
  { fits, comparisons, notes: unfitted }: GroupedFits,
  notes: string[],
  options: FitOptions,
) {
  const shown = fits.map(({ name, fit, points }) => ({ name, ...presentFit(fit, points, [], options) }));
  const json = {
    by: options.by,
    laws: shown.map(({ name, json }) => ({ name, ...json })),
    comparisons,
    notes: [
      ...notes,
      ...unfitted,
      ...shown.flatMap(({ name, json }) => json.notes.map((note) => `${name}: ${note}`)),
      ...comparisons.flatMap((comparison) => comparison.notes),
    ],
  };
  const paragraphs = shown.map(({ name, text }) => `# ${options.by}: ${name}\n${text}`);
  return { json, text: [...paragraphs, comparisons.map(savingText).join('\n')].join('\n\n') };
}

async function fitTable(call: Call, { points, groups, notes }: TablePoints, options: FitOptions) {
  if (groups) {
    const grouped = await call('scaling.compare', { points, groups });
    return { ...presentGroups(grouped, notes, options), figures: [lawsFigure(grouped.fits)] };
  }
  const fit = await call('scaling.fit', { points });
  const figures = (['tokens', 'flops'] as const).map((against) =>
    scalingFigure(seriesBySize(points), fit.law, against),
  );
  return { ...presentFit(fit, points, notes, options), figures };
}

function parseCondition(text: string, earlier: FitOptions['where'] = []): FitOptions['where'] {
  const [, column, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!column) throw new InvalidArgumentError('Write it as column=value.');
  return [...earlier, { column, value }];
}

export function addFitCommand(program: Command, call: Call): void {
  addComputeOption(
    subcommand(program, 'fit <table>', 'Fit a scaling law to a CSV or JSON table of finished runs.'),
  )
    .option(
      '--params-column <name>',
      "The column with each model's parameters, or a dotted path such as config.params. Default: one with a usual name.",
    )
    .option(
      '--tokens-column <name>',
      'The column with the tokens that each model trained on, or with its FLOPs. Default: one with a usual name.',
    )
    .option(
      '--loss-column <name>',
      'The column with the final loss of each model. Default: one with a usual name.',
    )
    .option(
      '--where <column=value>',
      'Take only the rows that have this value in this column. It may be repeated, and all must hold.',
      parseCondition,
    )
    .option(
      '--by <column>',
      'Fit a law for each value in this column, and say how much compute each saves over the first at equal loss.',
    )
    .option(
      '--control <value>',
      'The value of --by that the others are compared with. Default: that of the first row.',
    )
    .option('--svg <file>', 'Draw the points and the law into this SVG file.')
    .option('--pdf <file>', 'Draw the same into this PDF file, a chart to a page.')
    .addOption(overwriteOption())
    .action(async (file: string, options: FitOptions) => {
      const writeSvg = options.svg !== undefined && outputFile(options.svg, 'svg', [file], options);
      const writePdf = options.pdf !== undefined && outputFile(options.pdf, 'pdf', [file], options);
      const columns = {
        params: options.paramsColumn,
        tokens: options.tokensColumn,
        loss: options.lossColumn,
      };
      const { where, by: column, control } = options;
      if (column === undefined && control !== undefined)
        throw refusal(
          'bad-setting',
          '{setting:control} names a value of {setting:by}.',
          'Give the column with {setting:by}.',
        );
      const by = column === undefined ? undefined : { column, control };
      const read = await call('scaling.read', { file, columns, where, by });
      sayNotes(read.notes);
      const { json, text, figures } = await fitTable(call, read, options);
      sayNotes(json.notes.slice(read.notes.length));
      if (writeSvg) writeSvg(figureSvg(figures));
      if (writePdf) writePdf(await figurePdf(figures));
      printBeside([options.svg, options.pdf], options, json, () => text);
    });
}
