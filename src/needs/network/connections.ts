// Finds the Services of the input that a workload's containers reach.
import { distinctBy } from '../../model/collections.ts';
import type { Guess } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { listAt, numberAt, type Path } from '../../model/json.ts';
import type { Workload } from '../../model/workload.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { addressesInArguments, addressesInSetting, type Address } from '../containers/addresses.ts';
import { contactsOf, type Contact } from '../containers/clients.ts';
import { containerRuns, isKnownProgram, type ContainerRun } from '../containers/container-runs.ts';
import { serviceNamed, type NamedService } from '../containers/service-names.ts';

/** Nothing of it but `service` may be printed, since an address can come from a Secret. */
export interface Connection extends Contact, Partial<NamedService> {
  /** Whether the workload cannot be ready without it. Otherwise it is a guess. */
  readonly isKnown: boolean;
  readonly mustSucceed: boolean;
  readonly path: Path;
}

/** The known connections come first. Of those to hosts outside the input, only the known ones are listed. */
export function connectionsOf(index: ObjectIndex, workload: Workload): Connection[] {
  const all = containerRuns(index, workload).flatMap((run) => connectionsOfRun(index, workload, run));
  const known = all.filter(({ isKnown }) => isKnown);
  const guessed = all.filter(({ service }) => service && !known.some((one) => one.service === service));
  return [
    ...distinctBy(known, ({ host, port, demand }) => [host, port, demand].join()),
    ...distinctBy(guessed, ({ service }) => service),
  ];
}

function connectionsOfRun(index: ObjectIndex, workload: Workload, run: ContainerRun): Connection[] {
  const { mustSucceed, commandPath } = run;
  const connection = (contact: Contact, isKnown: boolean, path = commandPath): Connection => ({
    ...contact,
    ...serviceNamed(index, workload, contact.host),
    isKnown: isKnown && mustSucceed && !contact.isOptional,
    mustSucceed,
    path,
  });
  // Text such as redis:7 is an address only if the Service has that port.
  const named = (address: Address, isKnown: boolean, path?: Path): Connection | [] => {
    // Without a port, all that is known is that the name must resolve.
    const found = connection({ ...address, demand: isKnown && !address.port ? 'name' : 'answer' }, isKnown, path);
    const ports = listAt(found.service?.body, 'spec', 'ports').map((port) => numberAt(port, 'port'));
    return found.service && (!address.port || ports.length === 0 || ports.includes(address.port)) ? found : [];
  };

  const calls = run.calls();
  const ofClients = calls.flatMap((call) => contactsOf(call).map((contact) => connection(contact, call.isRequired)));
  const others = calls.filter(({ program, isRequired }) => isRequired && !isKnownProgram(program));
  const ofOthers = others.flatMap(({ args, isRetried }) => {
    const addresses = addressesInArguments(args);
    return addresses.flatMap((address) => named(address, isRetried && addresses.length === 1));
  });
  // If a script runs only programs that are known, then all that it needs is known.
  if (others.length === 0) return ofClients.filter(({ isKnown, isOptional }) => isKnown || isOptional || !mustSucceed);
  const ofVariables = [...run.environment().variables].flatMap(([name, value]) =>
    addressesInSetting(name, value).flatMap((address) => named(address, false, [...run.path, 'env'])),
  );
  return [...ofClients, ...ofOthers, ...ofVariables];
}

export function guessOf(subject: KubeObject, service: KubeObject): Guess {
  return {
    claim: `${nameOf(subject)} is taken to need ${nameOf(service)}, which it names but is not known to wait for.`,
    settle: 'If it does, say so with the annotation tideway.dev/ready-needs. If not, `accept` this in tideway.yaml.',
  };
}
