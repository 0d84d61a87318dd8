/** What a run may be waiting for before its first step, as the window and the terminal say it. */
export const WAITING_TEXTS = {
  checking: 'Checking the results of this device on a small model, once.',
  compiling: 'Compiling the model. A resume, or another run of this shape, will not need to.',
};
