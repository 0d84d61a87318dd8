/** `anneal sweep`. */
import type { Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { addManageCommands } from './manage.ts';
import { addPlanCommand } from './plan.ts';
import { addRunCommands } from './run.ts';

export function addSweepCommands(program: Command, call: Call): void {
  const sweep = program
    .command('sweep')
    .description('Branch short decays off one stable run, a model for every budget.');
  addPlanCommand(sweep);
  addRunCommands(sweep, call);
  addManageCommands(sweep, call);
}
