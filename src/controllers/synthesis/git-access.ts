import { maskerOf } from '../../kube/secrets/maskers.ts';
import { inTemporaryFolder } from '../../load/files/cache.ts';
import { ProgramFailure } from '../../load/programs/program-failure.ts';
import { killingProgramsOn } from '../../load/programs/run-program.ts';
import { readSecret } from '../compositions/access.ts';
import type { Composition } from '../compositions/api.ts';
import type { Context } from '../compositions/context.ts';
import { GitRemote } from './git-remote.ts';

export function latestCommit(context: Context, composition: Composition, signal: AbortSignal): Promise<string> {
  const locate = async (remote: GitRemote): Promise<string> => (await remote.locate()).commit;
  return context.slots.polls.run({ tenant: composition.metadata.namespace, signal }, () =>
    killingProgramsOn(signal, () => withRemote(context, composition, locate)),
  );
}

/** Opens a Composition's repository with its own credentials, in a folder that goes when `work` ends. */
export async function withRemote<T>(
  { access, settings }: Context,
  composition: Composition,
  work: (remote: GitRemote, scratch: string) => Promise<T>,
): Promise<T> {
  const source = composition.spec.git!;
  const { cluster } = await access.verified(composition);
  const secret = source.secretRef && (await readSecret(cluster, composition.metadata.namespace, source.secretRef.name));
  const allowsLocal = settings.allowLocalGit ?? false;
  return inTemporaryFolder((scratch) => work(new GitRemote(source, { scratch, secret, allowsLocal }), scratch)).catch(
    (error: unknown) => {
      // A remote may repeat the credential in its error.
      throw secret && error instanceof ProgramFailure ? error.masked(maskerOf([secret])) : error;
    },
  );
}
