package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.Handle;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.Opcodes;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;

/** Reads a class file for a call of an annotated method on {@code this}, which passes no proxy. */
final class SelfCalls extends ClassVisitor {

    private final String name;
    private final String descriptor;

    /** The types under which the bean may hold its own proxy. */
    private final Set<String> ownTypes = new HashSet<>();

    private @Nullable String caller;

    private SelfCalls(AnnotatedMethod annotated) {
        super(SpringAsmInfo.ASM_VERSION);
        this.name = annotated.method().getName();
        this.descriptor = Type.getMethodDescriptor(annotated.method());
        for (Class<?> type = annotated.type();
                type != null && annotated.method().getDeclaringClass().isAssignableFrom(type);
                type = type.getSuperclass()) {
            ownTypes.add(Type.getInternalName(type));
        }
    }

    /** The name of a method that makes such a call. Under a class's annotation, the outer call has been charged. */
    static Optional<String> callerOf(AnnotatedMethod annotated) {
        if (annotated.type().isInterface() || !AnnotatedType.isAnnotated(annotated.method())) {
            return Optional.empty();
        }
        SelfCalls calls = new SelfCalls(annotated);
        for (String type : calls.ownTypes) {
            try (InputStream file = annotated.type().getResourceAsStream("/" + type + ".class")) {
                new ClassReader(file).accept(calls, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
            } catch (IOException | IllegalArgumentException unreadable) {
                return Optional.empty();
            }
        }
        return Optional.ofNullable(calls.caller);
    }

    @Override
    public @Nullable MethodVisitor visitMethod(
            int access, String method, String signature, @Nullable String generics, String @Nullable [] exceptions) {
        boolean itself = method.equals(name) && (signature.equals(descriptor) || (access & Opcodes.ACC_BRIDGE) != 0);
        return itself || (access & Opcodes.ACC_STATIC) != 0 || mentionsOwnType(signature) ? null : new Body(method);
    }

    private boolean isTheMethod(String owner, String method, String signature) {
        return ownTypes.contains(owner) && method.equals(name) && signature.equals(descriptor);
    }

    private boolean mentionsOwnType(String signature) {
        return ownTypes.stream().anyMatch(type -> signature.contains("L" + type + ";"));
    }

    /** A method that gets a value of the bean's type from anywhere is taken to call that, and not {@code this}. */
    private final class Body extends MethodVisitor {

        private final String method;
        private boolean calls;
        private boolean holdsAnother;

        Body(String method) {
            super(SpringAsmInfo.ASM_VERSION);
            this.method = method;
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String called, String signature, boolean onInterface) {
            calls |= isTheMethod(owner, called, signature);
            holdsAnother |= ownTypes.contains(Type.getReturnType(signature).getInternalName());
        }

        @Override
        public void visitInvokeDynamicInsn(String called, String signature, Handle bootstrap, Object... arguments) {
            for (Object argument : arguments) {
                if (argument instanceof Handle target) {
                    calls |= isTheMethod(target.getOwner(), target.getName(), target.getDesc());
                }
            }
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String field, String signature) {
            holdsAnother |= mentionsOwnType(signature);
        }

        @Override
        public void visitTypeInsn(int opcode, String type) {
            holdsAnother |= ownTypes.contains(type);
        }

        @Override
        public void visitEnd() {
            if (calls && !holdsAnother) {
                caller = method.replaceFirst("^lambda\\$(.*)\\$\\d+$", "$1");
            }
        }
    }
}
