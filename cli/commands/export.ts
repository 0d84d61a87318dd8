/** `anneal export`, which writes a model that llama.cpp runs. */
import { Option, type Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { EXPORT_TYPES, type ExportType } from '../../core/export/types.ts';
import { formatBytes } from '../../core/system/units.ts';
import { pathOrJobFolder } from '../job-names.ts';
import { printBeside, type OverwriteOption } from '../output-file.ts';
import { sayNotes, showProgress, subcommand, type JsonOption } from '../terminal.ts';

export function addExportCommand(program: Command, call: Call): void {
  subcommand(program, 'export', 'Write a model as GGUF, with its tokenizer and chat template, for llama.cpp.')
    .argument(
      '<checkpoint>',
      "A model's folder, a pack of one, a run (its folder, id or name) for its latest checkpoint, or hf:NAME.",
    )
    .requiredOption('--out <file>', 'The GGUF file to write. It replaces an earlier GGUF file.')
    .addOption(
      new Option('--type <type>', 'How the matrices are stored: in 32, 16, 8.5 or 4.5 bits a weight.')
        .choices(EXPORT_TYPES)
        .default('f32'),
    )
    .option('--overwrite', 'Replace what is at --out, even if it is not a GGUF file.')
    .action(
      async (given: string, options: JsonOption & OverwriteOption & { out: string; type: ExportType }) => {
        const checkpoint = await pathOrJobFolder(call, given);
        const result = await call('export.gguf', { ...options, checkpoint }, { emit: showProgress });
        sayNotes(result.notes);
        printBeside(
          [options.out],
          options,
          result,
          () => `${result.file}: ${formatBytes(result.bytes)}, ${result.type}.`,
        );
      },
    );
}
