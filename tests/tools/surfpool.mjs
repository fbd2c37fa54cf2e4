// Runs an offline Surfpool on loopback until it is killed.

import { createRequire } from "node:module";

const { Surfnet } = createRequire(import.meta.url)("@solana/surfpool-linux-x64-gnu");
const surfnet = Surfnet.startWithConfig({ offline: true, blockProductionMode: "clock", slotTimeMs: 400 });
console.log(`Listening on ${surfnet.rpcUrl}`);

// The node stalls once its queue of events is full.
setInterval(() => surfnet.drainEvents(), 50);
