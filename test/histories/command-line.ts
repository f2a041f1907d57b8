import { createProgram } from '../../src/cli/program.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import type { Clock } from '../../src/model/clock.ts';
import { InputError } from '../../src/model/problem.ts';
import { environments, type Environment } from './environment.ts';

export interface Ending {
  exitCode: number;
  /** What it printed on standard output. */
  json?: any;
  stderr: string;
  /** An error that only a fault in the program explains. */
  crash?: Error;
}

/** Runs a command in this process. It works only in a bundle that `bundleSimulation` made. */
export async function tideway(args: string[], cluster: Cluster, clock: Clock): Promise<Ending> {
  const environment: Environment = { cluster, clock, stdout: '', stderr: '' };
  try {
    await environments.run(environment, () => createProgram().parseAsync([...args, '--format=json'], { from: 'user' }));
    const { exitCode = 0, stdout, stderr } = environment;
    return { exitCode, json: stdout ? JSON.parse(stdout) : undefined, stderr };
  } catch (error: any) {
    const isCrash = [TypeError, RangeError, ReferenceError, SyntaxError].some((type) => error instanceof type);
    return {
      exitCode: error instanceof InputError ? 2 : 1,
      stderr: `${environment.stderr}error: ${error.message}\n`,
      crash: isCrash || error.name === 'CommanderError' ? error : undefined,
    };
  }
}
