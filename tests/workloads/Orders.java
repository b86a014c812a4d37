// Spends three seconds in Orders.checkout, which the JVM compiles, and keeps its perf map current.
import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

public class Orders {
    static long checkout(long total) {
        for (int i = 0; i < 20000; i++) {
            total = total * total + i;
        }
        return total;
    }

    static long work(long milliseconds) {
        long total = 1;
        for (long until = System.currentTimeMillis() + milliseconds;
                System.currentTimeMillis() < until;) {
            total = checkout(total);
        }
        return total;
    }

    public static void main(String[] arguments) throws Exception {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        for (int round = 0; round < 10; round++) {
            System.out.println(work(300));
            ManagementFactory.getPlatformMBeanServer().invoke(commands, "compilerPerfmap", null, null);
        }
    }
}
