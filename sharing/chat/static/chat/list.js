import { keepLive } from "./live.js";

keepLive(location.href);
