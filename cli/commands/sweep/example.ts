/** `anneal sweep example`. */
import path from 'node:path';
import { Argument, type Command } from 'commander';
import { QUESTION_IDS, QUESTIONS, type QuestionId } from '../../../core/sweep/design/questions.ts';
import { writeExample } from '../../../core/sweep/examples.ts';
import { userPath } from '../../../core/system/paths.ts';
import { formatList } from '../../../core/system/units.ts';
import { shellLine } from '../../../core/train/settings/command-line.ts';
import { printResult, say, subcommand, type JsonOption } from '../../terminal.ts';

function example(id: QuestionId, options: JsonOption & { out?: string }): void {
  const typed = options.out ?? `example-${id}`;
  const out = userPath(typed);
  const files = writeExample(id, out);
  const file = path.isAbsolute(typed) ? files[0] : path.relative(process.cwd(), files[0]);
  const command = shellLine(['anneal', 'sweep', 'run', '--file', file]);
  const { name: question, description } = QUESTIONS[id];
  say(`${question} ${description}`);
  say(`${out} has ${formatList(files.map((each) => path.basename(each)))}. To run it:`);
  printResult(options, { question, out, files, command }, () => command);
}

export function addExampleCommand(sweep: Command): void {
  const questions = QUESTION_IDS.map((id) => `${id}: ${QUESTIONS[id].name}`).join(' ');
  subcommand(sweep, 'example', 'Write generated text and a sweep file that answers a question about it.')
    .addArgument(new Argument('<question>', questions).choices(QUESTION_IDS))
    .option('--out <folder>', 'Where to write them. Default: example-QUESTION, in this folder.')
    .action(example);
}
