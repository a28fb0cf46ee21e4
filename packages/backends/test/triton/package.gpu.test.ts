import { testPackage } from "./checks.ts";

testPackage("cuda", ["uses_the_current_stream", "replays_in_a_graph", "launches_through_the_public_interface"]);
