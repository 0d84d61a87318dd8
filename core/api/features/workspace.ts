/** The calls on the workspace as a whole: its settings, its disk use, and the desktop around its window. */
import { z } from 'zod';
import {
  changePreferences,
  preferencesSchema,
  readPreferences,
  type Preferences,
} from '../../preferences/store.ts';
import { noInput, typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { userPath } from '../../system/paths.ts';
import { chooseWorkspace, workspaceChoice, type WorkspaceChoice } from '../../workspace/choice.ts';
import { forgetMissing } from '../../workspace/missing.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export type WorkspaceSettings = Preferences & WorkspaceChoice;

export const workspaceContract = {
  /** Changes the settings that are given, and returns them all. */
  'workspace.settings': {
    input: preferencesSchema.extend({ workspace: z.string() }).partial(),
    output: typed<WorkspaceSettings>(),
  },
  'workspace.disk': sidecarContract.disk,
  'workspace.clean': sidecarContract.clean,
  'workspace.forgetMissing': { input: noInput, output: z.void() },
  /** Shows how far the running jobs are on the taskbar, where the host has one. Null means that none is running. */
  'desktop.progress': {
    input: z.object({ fraction: z.number().min(0).max(1).nullable() }),
    output: z.void(),
  },
  'desktop.raise': { input: noInput, output: z.void() },
  'desktop.attention': { input: noInput, output: z.void() },
} satisfies Contract;

export function workspaceHandlers({ host, sidecars }: Services): Handlers<typeof workspaceContract> {
  return {
    'workspace.settings'({ workspace, ...changes }) {
      if (workspace !== undefined) chooseWorkspace(userPath(workspace));
      changePreferences(changes);
      return { ...readPreferences(), ...workspaceChoice() };
    },
    'workspace.disk': (input, { signal }) => sidecars.reader('disk')('disk', input, { signal }),
    'workspace.clean': (input, { emit }) => sidecars.reader('disk')('clean', input, { emit }),
    'workspace.forgetMissing': forgetMissing,
    'desktop.progress': ({ fraction }) => host.showProgress?.(fraction),
    'desktop.raise': () => host.raise?.(),
    'desktop.attention': () => host.requestAttention?.(),
  };
}
