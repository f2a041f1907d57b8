import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { isCliqueSet, OUR_GROUP } from './labels.ts';
import { orderFaults, type CliqueFault } from './validate-order.ts';
import { fieldFaults } from './validate.ts';

/** All that is wrong with an object, if it is a PodCliqueSet. */
export function cliqueSetProblems(object: KubeObject): Problem[] {
  return isCliqueSet(object) ? [...placed(object, orderFaults(object.body)), ...fieldProblems(object)] : [];
}

/** What is wrong apart from the start-up order. Grove's other rules are Grove's to enforce. */
export function fieldProblems(object: KubeObject): Problem[] {
  return isCliqueSet(object) && object.group === OUR_GROUP ? placed(object, fieldFaults(object.body)) : [];
}

function placed(object: KubeObject, faults: readonly CliqueFault[]): Problem[] {
  return faults.map(({ path, message }) => problemAt(originOf({ object, path }), `${nameOf(object)}: ${message}`));
}
