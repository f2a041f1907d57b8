import type { Origin } from '../../../model/object.ts';
import { UnreadSource } from '../../result/result.ts';

/** Why a helmfile, or a part of one, was not read, with the line that says so. */
export class HelmfileFault extends UnreadSource {
  constructor(
    code: string,
    message: string,
    readonly origin: Origin,
  ) {
    super(code, message);
  }
}

/** helmfile would refuse it too, whatever the machine and the environment. */
export function invalid(origin: Origin, message: string): HelmfileFault {
  const fault = new HelmfileFault('render-failed', message, origin);
  fault.defect = { code: 'build-failed', text: message, origin };
  return fault;
}

/** It may well work where helmfile runs, with the variables, files and environment that it has there. */
export function failed(origin: Origin, message: string): HelmfileFault {
  return new HelmfileFault('render-failed', message, origin);
}

export function unsupported(origin: Origin, message: string): HelmfileFault {
  return new HelmfileFault('unsupported-source', message, origin);
}

/** Runs `work`, and gives a line to an error that has none. */
export async function located<T>(origin: Origin, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof HelmfileFault || !(error instanceof UnreadSource)) throw error;
    throw new HelmfileFault(error.code, error.message, origin);
  }
}
