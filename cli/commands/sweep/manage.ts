/** `anneal sweep list`, `show`, `stop` and `delete`. */
import type { Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { addDeletionFlags, deleteAfterAsking, type DeleteOptions } from '../../deletion.ts';
import { findSweep } from '../../job-names.ts';
import { reconnect, stopPending } from '../../remote.ts';
import { printResult, problemJson, subcommand, table, type JsonOption } from '../../terminal.ts';
import { addComputeOption } from '../fit.ts';
import { addExportOptions } from './export.ts';
import { followSweep } from './follow.ts';
import { showSweep, type ShowOptions } from './show.ts';

export async function stopSweep(
  call: Call,
  id: string,
  options: JsonOption & { force?: boolean },
): Promise<void> {
  await call('sweeps.stop', { id, force: options.force });
  await reconnect(call, id);
  const { record, state, folder } = await followSweep(call, id, true);
  printResult(options, { id, name: record.name, state, out: folder }, () => `${id} is ${state}.`);
  if (state === 'unreachable') throw stopPending({ message: 'A server cannot be reached.' });
}

export function addManageCommands(sweep: Command, call: Call): void {
  subcommand(sweep, 'list', 'List the sweeps of the workspace, oldest first.').action(
    async (options: JsonOption) => {
      await call('launches.catchUp', {});
      const sweeps = (await call('sweeps.list', {})).reverse();
      const json = sweeps.map(
        ({ id, name, state, branches, done, bestLoss, createdAt, folder, problem }) => ({
          ...{ id, name, state, branches, done },
          ...{ best_val: bestLoss, created_at: createdAt, out: folder, error: problemJson(problem) },
        }),
      );
      const rows = json.map(({ id, name, state, branches, done, out }) => [
        id,
        name.replace(/\s+/g, ' '),
        state,
        `${done}/${branches}`,
        out,
      ]);
      printResult(options, json, () =>
        rows.length > 0
          ? table([['ID', 'NAME', 'STATE', 'BRANCHES', 'FOLDER'], ...rows])
          : 'No sweeps yet. `anneal sweep run` starts one.',
      );
    },
  );

  const help = "Show a sweep's branches, what they answer and its law, by its folder, id or name.";
  addExportOptions(addComputeOption(subcommand(sweep, 'show <sweep>', help))).action(
    async (given: string, options: ShowOptions) => {
      const { id } = await findSweep(call, given);
      await reconnect(call, id);
      await showSweep(call, await call('sweeps.get', { id }), options);
    },
  );

  subcommand(sweep, 'stop <sweep>', "Stop all of a sweep's jobs, and wait until they have saved.")
    .option('--force', 'Kill the jobs at once. They lose the steps since their last checkpoint.')
    .action(async (given: string, options: JsonOption) =>
      stopSweep(call, (await findSweep(call, given)).id, options),
    );

  addDeletionFlags(
    subcommand(
      sweep,
      'delete <sweep>',
      "Delete a sweep's trunks and branches. Your other files in its folder stay.",
    ),
  ).action(async (given: string, options: DeleteOptions) => {
    const { id, folder } = await findSweep(call, given);
    await deleteAfterAsking(call, 'sweeps', id, `the sweep in ${folder}`, options);
  });
}
