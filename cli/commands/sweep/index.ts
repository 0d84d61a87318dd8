/** `anneal sweep`. */
import type { Command } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { addExampleCommand } from './example.ts';
import { addExtendCommand } from './extend.ts';
import { addManageCommands } from './manage.ts';
import { addNextCommand } from './next.ts';
import { addPlanCommand } from './plan.ts';
import { addRunCommands } from './run.ts';

export function addSweepCommands(program: Command, call: Call): void {
  const sweep = program
    .command('sweep')
    .description('Get a finished model for every training budget, by branching short decays off one run.');
  addExampleCommand(sweep);
  addPlanCommand(sweep, call);
  addRunCommands(sweep, call);
  addNextCommand(sweep, call);
  addExtendCommand(sweep, call);
  addManageCommands(sweep, call);
}
