/** Old names, for files that have yet to import job-state.ts. */
import * as state from './job-state.ts';

export const holdUp = state.describeDelay;
