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

/** For input that is at fault. */
export function refusal(code: string, message: string, hint: string): AnnealError {
  return new AnnealError({ code, message, hint, refused: true });
}

/** For work that has failed. */
export function failure(code: string, message: string, hint: string): AnnealError {
  return new AnnealError({ code, message, hint, refused: false });
}

/** For what one can do without. Null where the work throws one of Anneal's own errors, as for a damaged record. */
export function unlessFailing<T>(work: () => T): T | null {
  try {
    return work();
  } catch (error) {
    if (error instanceof AnnealError) return null;
    throw error;
  }
}

export function cancellation(): AnnealError {
  return failure('cancelled', 'The request was cancelled.', '');
}

/** The `code` of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Explains an error of the system or of an engine. */
function recognize(error: unknown): AnnealError {
  const message = error instanceof Error ? error.message : String(error);
  const [code, path] = [errorCode(error) ?? '', (error as { path?: string } | null)?.path];
  if (['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code)) {
    const hint = 'Free some space and try again. A run resumes from its last checkpoint, which is intact.';
    return failure('disk-full', `The disk is full, or over its quota${path ? `, at ${path}` : ''}.`, hint);
  }
  if (['EACCES', 'EPERM', 'EROFS'].includes(code)) {
    const hint = 'Check its owner and permissions, or choose another place.';
    return refusal('no-permission', `Anneal is not allowed to use ${path ?? 'a file that it needs'}.`, hint);
  }
  if (code === 'ENAMETOOLONG')
    return refusal('name-too-long', 'A path is too long for its disk.', 'Use a shorter name.');
  if (code === 'ENOTDIR')
    return refusal(
      'not-a-folder',
      `Part of the path ${path ?? 'given'} is a file, not a folder.`,
      'Check the path.',
    );
  // TensorFlow, XLA and WebAssembly give no code, only their text.
  if (/OOM when allocating|allocation failed|Cannot enlarge memory|out of memory|bad_alloc/i.test(message)) {
    const hint = 'Use a smaller batch size, context, width or depth, or close other programs.';
    return failure('out-of-memory', 'The model ran out of memory.', hint);
  }
  const cudaError = /CUDA_ERROR_\w+|CU(BLAS|DNN)_STATUS_\w+/.exec(message);
  if (cudaError) {
    const hint = 'Check the GPU with nvidia-smi, and resume the run: its last checkpoint is intact.';
    return failure('device-failed', `The GPU failed while it computed (${cudaError[0]}).`, hint);
  }
  const hint = 'This may be a fault in Anneal. Set ANNEAL_DEBUG=1 to see where it arose.';
  return failure('unexpected', message, hint);
}

/** Turns anything that was thrown into words for the user. */
export function toProblem(error: unknown): Problem {
  const { code, message, hint, setting, refused } = error instanceof AnnealError ? error : recognize(error);
  return { code, message, hint, setting, refused };
}
