import { InvalidSource } from '../result/errors.ts';

const LONGEST_SUMMARY = 400;

/** A program exited with an error. The message summarises its standard error. */
export class ProgramFailure extends InvalidSource {
  readonly program: string;
  readonly #stderr: string;
  readonly #exitCode: string;

  constructor(program: string, stderr: string, exitCode: unknown) {
    super('render-failed', `${program} failed: ${summarizeStderr(stderr) || `exit code ${String(exitCode)}`}`);
    this.program = program;
    this.#stderr = stderr;
    this.#exitCode = String(exitCode);
  }

  /** The same failure, with all of standard error passed through `mask` before any of it is cut. */
  masked(mask: (text: string) => string): ProgramFailure {
    return new ProgramFailure(this.program, mask(this.#stderr), this.#exitCode);
  }
}

/** Keeps the first paragraph of an error, since Kustomize goes on to print whole objects, which may be Secrets. */
function summarizeStderr(stderr: string): string {
  const start = Math.max(0, stderr.search(/^(error|fatal):/im));
  const [paragraph = ''] = stderr
    .slice(start)
    .split(/\n\s*\n|\{"|map\[|map\[string\]|\[\]interface|\n\s*(?:apiVersion|data|stringData):|patch: "/);
  const summary = paragraph
    .replace(/^(error|fatal): /i, '')
    .replace(/`[^`]*`/g, '`...`')
    .replace(/\/\/[^/@\s]+@/g, '//');
  return summary.replace(/\s+/g, ' ').trim().slice(0, LONGEST_SUMMARY).replace(/\.$/, '');
}
