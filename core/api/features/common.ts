/** The types and helpers that the calls of several features share. */
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { HUB_PREFIX } from '../../hub/names.ts';
import { refusal } from '../../system/errors.ts';
import { userPath } from '../../system/paths.ts';
import type { RunRequest } from '../../train/settings/schema.ts';
import { tokenizerPath } from '../../train/settings/settings.ts';
import type { Sidecars } from '../sidecars/pool.ts';

/** Whether the user has agreed to a download of micromamba, should the runtime need installing. */
export const installConsent = { downloadMicromamba: z.boolean().default(false) };

/** For a call that may log in: whether its caller will answer the questions among the events. */
export const interactiveInput = { attended: z.boolean().default(false) };

/** For a call whose caller neither sees nor answers anything. */
export const nonInteractive = (signal: AbortSignal) => ({
  attended: false,
  downloadMicromamba: false,
  signal,
  emit() {},
});

export const pickSchema = z.object({
  kind: z.enum(['files', 'folder']),
  /** Folders will do as well as files, where one dialog can offer both. */
  orFolders: z.boolean().optional(),
  /** Where the dialog starts, such as a field's present value. */
  near: z.string().optional(),
});
export type PickRequest = z.infer<typeof pickSchema>;
export type PickKind = PickRequest['kind'];

/** What only the desktop app can do. */
export interface Host {
  /** The system's file dialog, where the host has one. */
  pick?: (request: PickRequest) => Promise<string[]>;
  /** On the taskbar. Null removes it. */
  showProgress?: (fraction: number | null) => void;
  /** Brings the window to the front. */
  raise?: () => void;
  /** Marks the window on the taskbar, or bounces its icon in the dock. */
  requestAttention?: () => void;
}

export interface Services {
  host: Host;
  sidecars: Sidecars;
}

/** Waits between two polls. False once the caller has gone. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<boolean> {
  return sleep(milliseconds, true, { signal }).catch(() => false);
}

/** Workers run in another folder than the host, so a job stores no relative path. */
export function withAbsolutePaths<Request extends RunRequest>(request: Request): Request {
  const { data, valData, out, initFrom, where, settings } = request;
  const tokenizer = tokenizerPath(settings);
  if (where?.remoteData?.length && data.length > 0)
    throw refusal('no-data', 'Both {setting:data} and {setting:remoteData} are given.', 'Give only one.');
  return {
    ...request,
    data: where?.remoteData?.length ? where.remoteData : data.map(userPath),
    valData: where?.remoteData?.length ? valData : valData?.map(userPath),
    settings:
      tokenizer === undefined || tokenizer.startsWith(HUB_PREFIX)
        ? settings
        : { ...settings, tokenizer: userPath(tokenizer) },
    out: out === undefined ? undefined : userPath(out),
    initFrom: initFrom === undefined ? undefined : userPath(initFrom),
  };
}

export function requireValidName(name: string): string {
  const trimmed = name.trim();
  if (trimmed && trimmed.length <= 200) return trimmed;
  throw refusal('bad-name', 'The name is blank or too long.', 'A name has 1 to 200 characters.');
}
