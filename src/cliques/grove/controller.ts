// Serves Grove's API with the pod clique controller, for as long as Grove's own operator does not.
import type { Controller, Runtime } from '../../controller-runtime/runtime.ts';
import { messageOf } from '../../model/problem.ts';
import type { CliqueSettings } from '../controller/context.ts';
import { cliqueRules, startCliques } from '../controller/controller.ts';
import { cliqueCrds } from '../controller/crds.ts';
import { stopOrderPolicy } from '../controller/stop-order-policy.ts';
import { topologyRules } from '../controller/sync-bindings.ts';
import { GROVE_API } from '../model/labels.ts';
import { OPERATOR_WATCH_RULES, watchGroveOperator } from './operator-watch.ts';
import { POD_GANG_CRD, POD_GANG_GROUP } from './pod-gang-crd.ts';

export const GROVE_CLIQUES: Controller<CliqueSettings> = {
  definitions: [POD_GANG_CRD, ...cliqueCrds(GROVE_API)],
  policies: stopOrderPolicy(GROVE_API),
  rules: [
    ...cliqueRules(GROVE_API),
    {
      apiGroups: [POD_GANG_GROUP],
      resources: ['podgangs'],
      verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'],
    },
    { apiGroups: [POD_GANG_GROUP], resources: ['podgangs/status'], verbs: ['patch'] },
    { apiGroups: [POD_GANG_GROUP], resources: ['podgangs/finalizers'], verbs: ['update'] },
  ],
  clusterRules: [...topologyRules(GROVE_API), ...OPERATOR_WATCH_RULES],
  converters: [],
  start: serveGrove,
};

/** Resolves once it serves, or stands aside. Each time that it serves anew, it reads the cluster anew. */
export async function serveGrove(runtime: Runtime, settings: CliqueSettings): Promise<void> {
  const { log } = runtime;
  let term: { readonly stop: AbortController; readonly started: Promise<void> } | undefined;
  let isAside = false;
  const serve = async (stop: AbortSignal): Promise<void> => {
    const limited = runtime.until(stop);
    try {
      await startCliques(limited, settings, GROVE_API);
      log.info("Serving Grove's API");
    } catch (error) {
      if (!limited.signal.aborted) log.error("Serving Grove's API failed", { error: messageOf(error) });
    }
  };
  await watchGroveOperator(runtime, (sign) => {
    if (sign === undefined && !term) {
      const stop = new AbortController();
      term = { stop, started: serve(stop.signal) };
    } else if (sign !== undefined && !isAside) {
      term?.stop.abort();
      term = undefined;
      log.warn("Grove's operator is running, so Tideway leaves grove.io objects alone", {
        found: sign,
        help: 'Uninstall it, and keep its CRDs, to have Tideway take over. Or drop --serve-grove.',
      });
    }
    isAside = sign !== undefined;
  });
  await term?.started;
  runtime.signal.throwIfAborted();
}
