import { objectKey } from '../../cluster/informer.ts';
import type { SlotRequest } from '../../controller-runtime/slots.ts';
import type { Context } from '../compositions/context.ts';
import type { Order } from '../compositions/track.ts';

/** Asks for a slot for one step of a synthesis. If the step outlasts its turn, the status says `slowStep`. */
export function slotFor({ queues }: Context, order: Order, slowStep: string): SlotRequest {
  const onSlow = (): void => {
    order.slowStep = slowStep;
    queues.decisions.add(objectKey(order.composition));
  };
  return { tenant: order.composition.metadata.namespace, signal: order.stop.signal, onSlow };
}
