/** The one error type that reaches users: what happened, and what to do about it. */
import { firstSetting } from './wording.ts';

/** An error as it is stored in an exit record or crosses a process boundary. */
export interface Problem {
  code: string;
  message: string;
  hint: string;
  /** The key of the setting at fault, or of the one that the remedy changes. `wording.ts` says how texts name it. */
  setting?: string;
  /** True when the input was at fault (exit status 2), false when the work itself failed (1). */
  refused: boolean;
}

export class AnnealError extends Error implements Problem {
  readonly code: string;
  readonly hint: string;
  readonly setting?: string;
  readonly refused: boolean;

  constructor(problem: Problem) {
    super(problem.message);
    this.code = problem.code;
    this.hint = problem.hint;
    this.setting = problem.setting ?? firstSetting(problem.message + problem.hint);
    this.refused = problem.refused;
  }
}

export function refusal(code: string, message: string, hint: string): AnnealError {
  return new AnnealError({ code, message, hint, refused: true });
}

export function failure(code: string, message: string, hint: string): AnnealError {
  return new AnnealError({ code, message, hint, refused: false });
}

export function cancellation(): AnnealError {
  return failure('cancelled', 'The request was cancelled.', '');
}

/** The `code` of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Turns anything that was thrown into words for the user. */
export function toProblem(error: unknown): Problem {
  if (error instanceof AnnealError) {
    const { code, message, hint, setting, refused } = error;
    return { code, message, hint, setting, refused };
  }
  const message = error instanceof Error ? error.message : String(error);
  const path = (error as { path?: string } | null)?.path;
  switch (errorCode(error)) {
    case 'ENOSPC':
    case 'EDQUOT':
    case 'EFBIG':
      return {
        code: 'disk-full',
        message: `The disk is full, or over its quota${path ? `, at ${path}` : ''}.`,
        hint: 'Free some space and try again. A run resumes from its last checkpoint, which is intact.',
        refused: false,
      };
    case 'EACCES':
    case 'EPERM':
    case 'EROFS':
      return {
        code: 'no-permission',
        message: `Anneal is not allowed to use ${path ?? 'a file that it needs'}.`,
        hint: 'Check its owner and permissions, or choose another place.',
        refused: true,
      };
    case 'ENAMETOOLONG':
      return {
        code: 'name-too-long',
        message: 'A path is too long for its disk.',
        hint: 'Use a shorter name.',
        refused: true,
      };
    case 'ENOTDIR':
      return {
        code: 'not-a-folder',
        message: `Part of the path ${path ?? 'given'} is a file, not a folder.`,
        hint: 'Check the path.',
        refused: true,
      };
  }
  if (/OOM when allocating|allocation failed|Cannot enlarge memory|out of memory|bad_alloc/i.test(message)) {
    return {
      code: 'out-of-memory',
      message: 'The model ran out of memory.',
      hint: 'Use a smaller batch size, context, width or depth, or close other programs.',
      refused: false,
    };
  }
  const cudaError = /CUDA_ERROR_\w+|CU(BLAS|DNN)_STATUS_\w+/.exec(message);
  if (cudaError) {
    return {
      code: 'device-failed',
      message: `The GPU failed while it computed (${cudaError[0]}).`,
      hint: 'Check the card with nvidia-smi, and resume the run: its last checkpoint is intact.',
      refused: false,
    };
  }
  return {
    code: 'unexpected',
    message,
    hint: 'This may be a fault in Anneal. Set ANNEAL_DEBUG=1 to see where it arose.',
    refused: false,
  };
}
