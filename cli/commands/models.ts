/** The commands that run or fetch a model: `anneal sample`, `anneal eval` and `anneal fetch`. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { DEVICE_OPTIONS, ENGINE_OPTIONS } from '../../core/engines/interface/names.ts';
import { SAMPLING_DEFAULTS } from '../../core/infer/sampling-options.ts';
import { pathOrJobFolder } from '../job-names.ts';
import { parseNumber, parseWholeNumber, subcommand } from '../terminal.ts';
import { printEvaluation, type EvalOptions } from './eval.ts';
import { addFetchCommand } from './fetch.ts';
import { chat, continueText, type SampleOptions } from './sample.ts';

export interface TextOptions {
  data: string[];
  field?: string;
  encoding?: string;
}

export function addTextOptions(command: Command, required: boolean): Command {
  return command
    .addOption(
      new Option(
        '--data <paths...>',
        'Files and folders of text, records, chats or tokens.',
      ).makeOptionMandatory(required),
    )
    .option(
      '--field <name>',
      'The column or field that holds the text or the chat in CSV, JSON and Parquet files. A dotted path, such as messages.content, reaches into nested records and lists. Default: "text", "messages", or the only one.',
    )
    .option('--encoding <name>', 'The encoding of files that are not Unicode. Default: Latin-1.');
}

export const engineOption = (): Option =>
  new Option('--engine <choice>', 'The engine that runs the model. auto takes the fastest that is installed.')
    .choices(ENGINE_OPTIONS)
    .default('auto');

function modelCommand(program: Command, name: string, description: string): Command {
  return subcommand(program, name, description)
    .argument(
      '<checkpoint>',
      "A model's folder, a pack of one, a run (its folder, id or name) for its latest checkpoint, or hf:NAME.",
    )
    .addOption(engineOption())
    .addOption(
      new Option(
        '--device <choice>',
        'Where the model runs. auto takes a GPU once one has trained a run in this workspace, and otherwise the CPU.',
      )
        .choices(DEVICE_OPTIONS)
        .default('auto'),
    );
}

export function addModelCommands(program: Command, call: Call): void {
  modelCommand(program, 'sample', 'Generate text from a checkpoint.')
    .option(
      '--prompt <text>',
      'The text to continue. Without one, the model starts at its begin token, or as if after a line end.',
      '',
    )
    .option(
      '--max-tokens <n>',
      'How many tokens to add at most.',
      parseWholeNumber,
      SAMPLING_DEFAULTS.maxTokens,
    )
    .option(
      '--temperature <x>',
      'Divides the logits: higher is more random, and 0 always takes the likeliest token.',
      parseNumber,
      SAMPLING_DEFAULTS.temperature,
    )
    .option(
      '--top-k <n>',
      'Sample among this many of the likeliest tokens; 0 allows all.',
      parseWholeNumber,
      SAMPLING_DEFAULTS.topK,
    )
    .option('--seed <n>', 'The same seed gives the same text. Default: a random one.', parseWholeNumber)
    .option('--ignore-eos', 'Go on past the end-of-text token, at which sampling otherwise stops.')
    .option(
      '--chat',
      "Chat through the model's chat template. --prompt is then your message. Without it, each line of standard input is one.",
    )
    .addOption(
      new Option('--system <text>', "A chat's system message. Implies --chat.").implies({ chat: true }),
    )
    .action(async (checkpoint: string, options: SampleOptions) =>
      (options.chat ? chat : continueText)(call, await pathOrJobFolder(call, checkpoint), options),
    );

  addTextOptions(
    modelCommand(
      program,
      'eval',
      "Measure a checkpoint's loss on text, over consecutive windows of its context, and its scores on multiple-choice tasks.",
    ),
    false,
  )
    .option(
      '--tasks <files...>',
      'JSON Lines files of questions, each with "context", "choices" and "answer". They are scored by likelihood, as lm-evaluation-harness does.',
    )
    .addOption(
      new Option('--log-samples', 'Also give the log-likelihood of every choice. Implies --json.').implies({
        json: true,
      }),
    )
    .addOption(
      new Option(
        '--eos <choice>',
        'Whether the end-of-text token ends each record, and each file of plain text.',
      )
        .choices(['on', 'off'])
        .default('off'),
    )
    .option(
      '--block-size <n>',
      "The length of a window, and the most tokens of a question that the model sees. Default: the model's context, or 1,024 if that is over 2,048.",
      parseWholeNumber,
    )
    .action(async (checkpoint: string, options: EvalOptions) =>
      printEvaluation(call, await pathOrJobFolder(call, checkpoint), options),
    );

  addFetchCommand(program, call);
}
