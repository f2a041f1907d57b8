import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { withClients } from '../../app/connect.ts';
import { chooseContext } from '../../cluster/kube/kubeconfig.ts';
import { InputError, messageOf } from '../../model/problem.ts';
import { pageHtml } from '../../web/html.ts';
import { repeatedRead } from '../../web/server/feed.ts';
import { listSubjects, overviewSource } from '../../web/server/overview.ts';
import { pageServer } from '../../web/server/server.ts';
import { SharedWatches } from '../../web/server/shared-watches.ts';
import { readReport } from '../../web/server/subjects.ts';
import { kubectlFlagsOf, type StackFlags } from '../options/flags.ts';
import { printLines, printWarning } from '../terminal/output.ts';

type Flags = Omit<StackFlags, 'format'> & { readonly port: number };

export function run(flags: Flags): Promise<number> {
  return withClients(flags, async (connected) => {
    const { namespace, port } = flags;
    const clients = { ...connected, kubectlFlags: kubectlFlagsOf(flags), scope: namespace };
    // A cluster that cannot be reached is better said here than in a browser.
    const { value } = await listSubjects(clients);
    for (const message of value!.unseen) printWarning(`${message}${namespace ? '' : '. Try --namespace.'}`);

    const token = randomBytes(24).toString('base64url');
    const watches = new SharedWatches(clients);
    const { server, close } = pageServer({
      page: pageHtml({ live: { context: chooseContext(flags).name } }),
      token,
      clock: clients.clock,
      overview: overviewSource(clients, watches),
      report: (link) => repeatedRead(() => readReport(clients, link), watches, clients.clock),
    });
    await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
      throw new InputError(`cannot listen on port ${port}: ${messageOf(error)}`);
    });
    const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
    printLines([`http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`]);
    console.error('Open that link. The page only reads the cluster. Ctrl-C stops it.');
    await stopped;
    close();
    return 0;
  });
}
